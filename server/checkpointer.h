// Takes a run's checkpoints, one at a time. The exchange finds a boundary between rounds, the learner's
// thread writes there, and libuv's pool syncs the result while the learner goes on.
#pragma once

#include "server/exchange.h"

#include <uv.h>

// The pointers outlive the checkpointer.
typedef struct {
    uv_loop_t *loop;
    const frl_settings *settings;
    frl_run_dir *run_dir;
    frl_learner_thread *learner;
    frl_exchange *exchange;
    frl_job_status *status;
    const frl_buffer *best_weights;

    void *context;
    void (*began)(void *context, int64_t version);       // one is being written
    void (*done)(void *context, const frl_error *error); // `error` is NULL on success
} frl_checkpointer_config;

typedef enum {
    FRL_CHECKPOINT_IDLE,
    FRL_CHECKPOINT_SEEKING,
    FRL_CHECKPOINT_WRITING,
    FRL_CHECKPOINT_SYNCING
} frl_checkpoint_phase;

// A zeroed one is idle. It holds memory only while it is busy.
typedef struct {
    frl_checkpointer_config config;
    frl_checkpoint_phase phase;
    int64_t written;          // by the learner
    int64_t saved_round;      // of the newest checkpoint, or of the run's start
    bool saved_all_evaluated; // it owes no evaluation
    double due_seconds;

    frl_run_state state; // of the one in hand

    // The pool's, while it syncs.
    uv_work_t work;
    frl_written_checkpoint checkpoint;
    frl_error error;
} frl_checkpointer;

void frl_checkpointer_start(frl_checkpointer *checkpointer, const frl_checkpointer_config *config);

// Begins or advances a checkpoint, if one is due. The exchange must proceed afterwards.
bool frl_checkpointer_steer(frl_checkpointer *checkpointer, frl_error *error);

// In place of that, once the run is to end: halts the exchange, and leads to a checkpoint there.
bool frl_checkpointer_wind_down(frl_checkpointer *checkpointer, frl_error *error);
bool frl_checkpointer_wound_down(const frl_checkpointer *checkpointer);

// With every state of the learner, up to its last.
void frl_checkpointer_follow(frl_checkpointer *checkpointer, const frl_learner_state *state);

static inline bool frl_checkpointer_busy(const frl_checkpointer *checkpointer) {
    return checkpointer->phase >= FRL_CHECKPOINT_WRITING;
}
