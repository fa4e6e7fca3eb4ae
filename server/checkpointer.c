#include "server/checkpointer.h"

#include "core/base/clock.h"

#include <inttypes.h>

// A checkpoint that stalls the learner for long is taken more rarely, so that it costs at most this share.
static const double MOST_STALLED_SHARE = 0.05;

static void note_saved(frl_checkpointer *self, const frl_run_state *state, int64_t steps) {
    double stall_seconds = self->checkpoint.stall_seconds;
    self->saved_round = state->round;
    self->saved_all_evaluated = state->owed_evaluations == 0;
    self->config.status->checkpoint_steps = steps;
    self->due_seconds =
        frl_now_seconds() + FRL_MAX(FRL_AUTO_CHECKPOINT_SECONDS, stall_seconds / MOST_STALLED_SHARE);
}

void frl_checkpointer_start(frl_checkpointer *checkpointer, const frl_checkpointer_config *config) {
    *checkpointer = (frl_checkpointer){.config = *config, .work.data = checkpointer};
    note_saved(checkpointer, frl_learner_thread_outline(config->learner)->start,
               config->status->progress.steps);
}

static bool is_due(const frl_checkpointer *self) {
    const frl_job_status *status = self->config.status;
    int64_t every = self->config.settings->checkpoint_every;
    if (every == FRL_AUTO)
        return status->progress.steps > status->checkpoint_steps && frl_now_seconds() >= self->due_seconds;
    return every > 0 && status->progress.steps / every > status->checkpoint_steps / every;
}

// The learner is idle, and evaluations come through this thread, so the marks and the state agree.
static bool write_if_at_boundary(frl_checkpointer *self, frl_error *error) {
    const frl_checkpointer_config *config = &self->config;
    if (self->phase != FRL_CHECKPOINT_SEEKING || !frl_exchange_at_boundary(config->exchange))
        return true;
    frl_run_state *state = &self->state;
    if (!frl_exchange_pass_boundary(config->exchange, state, error) ||
        !frl_run_dir_mark(config->run_dir, &state->marks, error)) {
        frl_run_state_free(state);
        return false;
    }
    if (state->lost_slots > 0)
        frl_run_dir_log(
            config->run_dir,
            "an actor is missing, so the checkpoint lacks the state of %d envs; they will begin new "
            "episodes",
            state->lost_slots);
    state->status = *config->status;
    if (config->best_weights->size > 0)
        frl_buffer_append(&state->best_weights, config->best_weights->data, config->best_weights->size);
    self->phase = FRL_CHECKPOINT_WRITING;
    frl_learner_thread_checkpoint(config->learner, state);
    config->began(config->context, state->round);
    return true;
}

static void seek(frl_checkpointer *self) {
    if (frl_exchange_seek_boundary(self->config.exchange))
        self->phase = FRL_CHECKPOINT_SEEKING;
}

bool frl_checkpointer_steer(frl_checkpointer *checkpointer, frl_error *error) {
    if (checkpointer->phase == FRL_CHECKPOINT_IDLE && is_due(checkpointer))
        seek(checkpointer);
    return write_if_at_boundary(checkpointer, error);
}

static bool holds_all(const frl_checkpointer *self) {
    frl_exchange *exchange = self->config.exchange;
    return self->saved_round == frl_exchange_halt(exchange) &&
           (self->saved_all_evaluated || !frl_exchange_finished(exchange));
}

bool frl_checkpointer_wind_down(frl_checkpointer *checkpointer, frl_error *error) {
    if (holds_all(checkpointer))
        return true;
    if (checkpointer->phase == FRL_CHECKPOINT_IDLE)
        seek(checkpointer);
    return write_if_at_boundary(checkpointer, error);
}

bool frl_checkpointer_wound_down(const frl_checkpointer *checkpointer) {
    return !frl_checkpointer_busy(checkpointer) && holds_all(checkpointer);
}

static void commit(uv_work_t *work) {
    frl_checkpointer *self = work->data;
    if (frl_checkpoint_commit(self->checkpoint.writer, self->config.settings->keep_checkpoints, &self->error))
        self->error.code = FRL_OK;
}

static void report(frl_checkpointer *self) {
    frl_error error = self->error;
    frl_run_state_free(&self->state);
    self->phase = FRL_CHECKPOINT_IDLE;
    self->config.done(self->config.context, error.code == FRL_OK ? NULL : &error);
}

static void on_committed(uv_work_t *work, int status) {
    (void)status; // only for cancelled work
    frl_checkpointer *self = work->data;
    int64_t steps = self->state.status.progress.steps;
    if (self->error.code == FRL_OK) {
        note_saved(self, &self->state, steps);
        frl_run_dir_log(self->config.run_dir,
                        "checkpoint at step %" PRId64 "; it stalled training for %.3f s", steps,
                        self->checkpoint.stall_seconds);
    }
    report(self);
}

void frl_checkpointer_follow(frl_checkpointer *checkpointer, const frl_learner_state *state) {
    if (checkpointer->phase != FRL_CHECKPOINT_WRITING)
        return;
    if (state->checkpoints > checkpointer->written) {
        checkpointer->written++;
        checkpointer->checkpoint = frl_learner_thread_written(checkpointer->config.learner);
        checkpointer->phase = FRL_CHECKPOINT_SYNCING;
        uv_queue_work(checkpointer->config.loop, &checkpointer->work, commit, on_committed);
    } else if (state->stopped) {
        frl_run_state_free(&checkpointer->state);
        checkpointer->phase = FRL_CHECKPOINT_IDLE;
    }
}
