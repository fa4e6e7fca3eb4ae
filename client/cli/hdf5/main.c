// fastrl-hdf5 FILE FOLDER: the part of the client that links libhdf5. It converts FILE to a fastrl dataset on
// standard output, which must be an empty file. Its exit status is an frl_code, with the message on standard
// error.
//
// As a program of its own, the library and the dozens that it loads cost other commands no time and no
// memory, and a damaged file that crashes it does not take the client along.
#include "client/cli/hdf5/convert.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static pid_t client;

static void leave_if_orphaned(int number) {
    (void)number;
    if (getppid() != client)
        _exit(FRL_CANCELLED);
    alarm(1);
}

static bool convert(frl_conversion *conversion, frl_error *error) {
    if ((conversion->file = frl_hdf5_open(conversion->path, error)) < 0)
        return false;
    bool ok = (frl_is_minari(conversion) ? frl_convert_minari : frl_convert_d4rl)(conversion, error) &&
              frl_dataset_writer_finish(conversion->writer, error);
    frl_dataset_writer_destroy(conversion->writer);
    H5Fclose(conversion->file);
    return ok;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fputs("fastrl-hdf5 is a part of fastrl-client, which runs it by itself\n", stderr);
        return FRL_INTERNAL;
    }
    client = getppid();
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = leave_if_orphaned, .sa_flags = SA_RESTART}, NULL);
    alarm(1);
    signal(SIGXFSZ, SIG_IGN);
    H5dont_atexit(); // after a damaged file its clean-up prints complaints

    frl_error error;
    if (convert(&(frl_conversion){.path = argv[1], .descriptor = STDOUT_FILENO, .folder = argv[2]}, &error))
        return FRL_OK;
    fputs(error.message, stderr);
    return (int)error.code;
}
