// A fastrld that lasts for one command, in a temporary folder. However the client ends, even by SIGKILL, the
// daemon pauses its jobs at a checkpoint and exits, and the folder goes.
#pragma once

#include "client/cli/cli.h"

#include <sys/types.h>

typedef struct {
    char directory[FRL_MAX_PATH_BYTES];
    pid_t daemon, janitor; // 0 for none
    int daemon_link;       // the daemon stops when this closes; -1 for none
    int janitor_link;      // the janitor sweeps when this closes in the client, the daemon and its actors
} frl_private_daemon;

// Starts it and connects the client to it. Call frl_private_daemon_stop afterwards, also after a failure.
bool frl_private_daemon_start(frl_private_daemon *private, frl_cli *cli, frl_error *error);

// Disconnects, and returns once the processes and the folder are gone.
void frl_private_daemon_stop(frl_private_daemon *private, frl_cli *cli);

// FRL_BAD_INPUT for a job that needs a daemon that others can reach.
bool frl_private_daemon_can_run(const frl_settings *settings, frl_error *error);
