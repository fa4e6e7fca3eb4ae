// Ctrl-C, SIGTERM and SIGHUP, for a command that has a private daemon. The first one calls a handler, which
// pauses the jobs. A later one ends the client, and leaves the daemon to save and exit.
#pragma once

#include <stdbool.h>
#include <uv.h>

typedef struct {
    uv_signal_t handles[3];
    void (*stop)(void *context);
    void *context;
    bool caught;
    double first_seconds;
} frl_stop_signals;

// They do not keep the loop running.
void frl_stop_signals_catch(frl_stop_signals *signals, uv_loop_t *loop, void (*stop)(void *context),
                            void *context);
void frl_stop_signals_release(frl_stop_signals *signals); // from now on, each simply ends the client
void frl_stop_signals_close(frl_stop_signals *signals);   // runs the loop until it is empty
