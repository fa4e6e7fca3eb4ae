#include "client/library/program.h"

#include "client/actor/actor.h"
#include "client/cli/cli.h"

#include <stdio.h>
#include <string.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

int frl_library_run_program(int argc, char **argv, frl_python_loader *load) {
    frl_note_inside_python(argv[0], load);
    const char *name = strrchr(argv[0], '/') + 1;
#ifdef __linux__
    prctl(PR_SET_NAME, name); // for top and ps
#endif
    int status =
        strstr(name, "actor") ? frl_actor_main(argc, argv, frl_builtin_envs()) : frl_client_main(argc, argv);
    fflush(NULL);
    return status;
}
