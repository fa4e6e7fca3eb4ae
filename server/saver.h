// Saves a job's policy files on libuv's thread pool, because syncing a file can take a long time.
#pragma once

#include "core/job/run_dir.h"
#include "core/policy/policy.h"

#include <uv.h>

typedef enum { FRL_SAVE_LAST, FRL_SAVE_BEST, FRL_SAVE_KINDS } frl_save_kind;

// Start it zeroed, apart from the first four fields. It holds no memory while it is not busy.
typedef struct {
    uv_loop_t *loop;
    frl_run_dir *run_dir;
    void (*saved)(void *context, const frl_error *error); // after each file; `error` is NULL on success
    void *context;

    bool busy;
    frl_buffer waiting[FRL_SAVE_KINDS];

    // The pool's, while busy.
    uv_work_t work;
    frl_save_kind kind;
    frl_buffer bytes;
    frl_error error;
} frl_saver;

// Encodes the policy now. It takes the place of one of its kind that is still waiting.
bool frl_saver_save(frl_saver *saver, frl_save_kind kind, const frl_policy *policy, frl_error *error);
