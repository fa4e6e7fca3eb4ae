// Follows a job until it ends or pauses: progress on standard error, then the result on standard output.
#pragma once

#include "client/cli/cli.h"
#include "client/cli/display/meter.h"

// Start it with `cli` and `owned`, and the rest zeroed.
typedef struct {
    frl_cli *cli;
    bool owned; // the job lives on a private daemon: it has no id to show, and ends if the daemon is lost

    char id[FRL_MAX_NAME_BYTES]; // empty until the watch begins
    bool pause_wanted;
    const Fastrl__V1__Job *job; // the latest
    frl_arena memory;
    frl_meter meter;
    bool closed;
    frl_error failure; // of the watch, not of the job
} frl_follower;

// A job that did not succeed sets the client's exit status, and is no failure of this function.
bool frl_follow(frl_follower *follower, const char *id, frl_error *error);

// Pauses the job, now or as soon as frl_follow knows it. May be called from a handler of the loop.
void frl_follower_pause(frl_follower *follower);
