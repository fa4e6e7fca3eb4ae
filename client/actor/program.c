// The command line of fastrl-actor.
#include "client/actor/actor.h"

#include "backends/backends.h"
#include "core/base/file.h"
#include "core/base/flags.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

typedef struct {
    frl_endpoint_flags daemon;
    const char *job, *env;
    bool describe, version;
    int64_t ticket, parent_fd;
} options;

static const frl_flag flags[] = {
    FRL_ENDPOINT_FLAGS(offsetof(options, daemon)),
    {"--job", "ID", FRL_FLAG_TEXT, offsetof(options, job), "serve only this job, and exit when it has ended",
     0, 0},
    {"--describe", NULL, FRL_FLAG_SWITCH, offsetof(options, describe),
     "write the env's spaces to standard output, as a packed fastrl.v1.Description", 0, 0},
    {"--env", "E", FRL_FLAG_TEXT, offsetof(options, env),
     "serve only jobs of this env; or the env to describe", 0, 0},
    {"--version", NULL, FRL_FLAG_SWITCH, offsetof(options, version), "print the version", 0, 0},
    // Between the daemon and its own children.
    {"--ticket", "N", FRL_FLAG_INTEGER, offsetof(options, ticket), NULL, 1, INT64_MAX},
    {"--parent-fd", "N", FRL_FLAG_INTEGER, offsetof(options, parent_fd), NULL, 3, INT_MAX},
};

static void print_help(void) {
    frl_buffer text = {0};
    frl_flags_describe(flags, FRL_COUNT(flags), &text);
    printf("Usage: fastrl-actor [--connect ADDR] [--token-file F] [--tls-ca F] [--job ID] [--env E]\n"
           "       fastrl-actor --describe --env E\n\n"
           "Steps envs for whichever job of fastrld needs remote actors.\n\n%s",
           text.failed ? "" : text.data);
    frl_buffer_free(&text);
}

static void *exit_when_closed(void *descriptor) {
    char byte;
    while (read(*(int *)descriptor, &byte, 1) < 0 && errno == EINTR)
        continue;
    _exit(1);
}

// The process must end with the daemon, even while an env hangs.
static bool follow_parent(int parent_fd, frl_error *error) {
    static int descriptor;
    descriptor = parent_fd;
    if (fcntl(descriptor, F_SETFD, FD_CLOEXEC) != 0 || fcntl(descriptor, F_SETFL, 0) != 0)
        return frl_fail(error, FRL_BAD_INPUT, "--parent-fd %d is not an open descriptor", descriptor);
    // Terminals, systemd and Slurm send these to the whole group, and the daemon needs its actors for its
    // last checkpoint.
    signal(SIGTERM, SIG_IGN);
    signal(SIGINT, SIG_IGN);
    signal(SIGHUP, SIG_IGN);
#ifdef __linux__
    prctl(PR_SET_PDEATHSIG, SIGKILL); // also ends a stopped process, whose threads cannot
#endif
    pthread_t thread;
    int status = pthread_create(&thread, NULL, exit_when_closed, &descriptor);
    if (status != 0)
        return frl_fail(error, FRL_NO_MEMORY, "cannot start a thread: %s", frl_errno_text(status));
    pthread_detach(thread);
    return true;
}

static bool describe(const options *given, frl_env_catalog catalog, frl_error *error) {
    if (!given->env || given->job || given->daemon.connect || frl_endpoint_tcp_flag(&given->daemon))
        return frl_fail(error, FRL_BAD_INPUT, "--describe takes --env and nothing else; see --help");

    // Whatever the env prints goes to standard error, and so cannot spoil the description.
    int output = dup(STDOUT_FILENO);
    if (output < 0 || dup2(STDERR_FILENO, STDOUT_FILENO) < 0)
        return frl_fail(error, FRL_IO_FAILED, "cannot redirect standard output: %s", frl_errno_text(errno));
    frl_buffer packed = {0};
    bool described = frl_actor_describe(catalog, given->env, &packed, error);
    if (!frl_write_all(output, packed.data, packed.size))
        described = frl_fail(error, FRL_IO_FAILED, "cannot write the description: %s", frl_errno_text(errno));
    frl_buffer_free(&packed);
    close(output);
    return described;
}

static bool serve(const options *given, char **argv, frl_env_catalog catalog, frl_error *error) {
    if (given->env && !frl_env_find(catalog, given->env, error))
        return false;
    frl_endpoint daemon;
    if (!frl_endpoint_resolve(&given->daemon, &daemon, error))
        return false;
    setvbuf(stdout, NULL, _IOLBF, 0); // so that an env's last prints survive its crash
    frl_backends_init();
    frl_actor_config config = {.catalog = catalog,
                               .daemon = &daemon,
                               .job_id = given->job,
                               .env = given->env,
                               .ticket = given->ticket};
    return given->ticket ? frl_actor_serve(&config, error) : frl_actor_serve_remotely(config, argv, error);
}

static bool run(int argc, char **argv, frl_env_catalog catalog, frl_error *error) {
    options given = {0};
    frl_command_line line;
    if (!frl_flags_parse(flags, FRL_COUNT(flags), argc - 1, argv + 1, &given, &line, error))
        return false;
    if (line.help) {
        print_help();
        return true;
    }
    if (given.version) {
        puts("fastrl-actor " FRL_VERSION);
        return true;
    }
    if (line.operands.count > 0)
        return frl_fail(error, FRL_BAD_INPUT, "unexpected \"%s\"; see --help", line.operands.items[0]);
    if (given.parent_fd && !follow_parent((int)given.parent_fd, error))
        return false;
    return given.describe ? describe(&given, catalog, error) : serve(&given, argv, catalog, error);
}

int frl_actor_main(int argc, char **argv, frl_env_catalog catalog) {
    frl_error error;
    if (run(argc, argv, catalog, &error))
        return 0;
    frl_actor_say("%s", error.message);
    return frl_exit_status_for(&error);
}
