// The daemon's part of a checkpoint: where a run stood between two rounds.
#pragma once

#include "core/job/checkpoint.h"
#include "server/job_status.h"
#include "server/pacing.h"

// The state of those slots whose actors gave it. Start it zeroed.
typedef struct {
    frl_buffer records; // one for each slot, all of one size
    frl_buffer present; // a byte for each slot; empty if there are no records
} frl_slot_states;

// Start it zeroed, which is also the state of a run that has not begun.
typedef struct {
    int64_t round;        // so many have been learnt
    uint32_t incarnation; // the highest that any actor has had
    int owed_evaluations;
    int64_t evaluated_versions[FRL_MAX_PACING_DEPTH]; // of those, oldest first
    frl_slot_states slots;
    int lost_slots; // whose state went with an actor; only for the log

    frl_run_marks marks;
    frl_job_status status;   // but for its progress, which is the trainer's
    frl_buffer best_weights; // of status.best_evaluation
} frl_run_state;

void frl_run_state_free(frl_run_state *state); // and zeroes it

bool frl_run_state_save(const frl_run_state *state, frl_checkpoint_writer *writer, frl_error *error);

// Checks it against a job of these settings and weights. Free the state even after a failure.
bool frl_run_state_restore(frl_run_state *state, const frl_checkpoint *checkpoint,
                           const frl_settings *settings, size_t weight_count, frl_error *error);

// Takes the records of a lease, of a job with `all_slots`. False if memory has run out. Records of another
// size than the first are left out.
bool frl_slot_states_put(frl_slot_states *states, int all_slots, const frl_lease *lease,
                         const frl_buffer *records);

// Appends a lease's records. False unless all are there.
bool frl_slot_states_get(const frl_slot_states *states, const frl_lease *lease, frl_buffer *records);
void frl_slot_states_free(frl_slot_states *states);
