// Where remote actors wait until a job needs them.
#pragma once

#include "core/base/error.h"

#include <uv.h>

// False with FRL_OK for a job that has ended, and with an error for one that is unknown.
typedef bool frl_job_is_to_run(void *context, const char *id, frl_error *error);

typedef struct frl_lobby {
    uv_timer_t tick;
    frl_job_is_to_run *job_is_to_run;
    void *context;
    bool open;
} frl_lobby;

// The lobby must be zeroed, and last until the loop is empty.
void frl_lobby_open(frl_lobby *lobby, uv_loop_t *loop, frl_job_is_to_run *job_is_to_run, void *context);
void frl_lobby_close(frl_lobby *lobby); // does nothing unless it is open
