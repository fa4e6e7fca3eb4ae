// The daemon's end of one lease, whichever actor holds it: what it has been sent, and its slots' state.
#pragma once

#include "proto/messages.h"
#include "server/learner_thread.h"

enum { FRL_NO_ROUND = -1 };

typedef struct {
    const frl_job_plan *plan;
    const frl_learner_outline *outline;
    int number;
    frl_lease lease;
    uint32_t incarnation;

    bool assigned;    // these three are about its present holder
    int64_t revision; // of the weights that it has
    bool recalled;    // it is to give the lease up
    bool changing;    // from a recall until the next holder has it
    bool deferred;    // it was not served, because its holder had enough to read
    bool held_up;     // it started or evaluated since its last chunk

    int64_t asked_round; // after which the state is on its way, or FRL_NO_ROUND
    int64_t state_round; // after which `state` was taken, or FRL_NO_ROUND
    frl_buffer state;

    frl_arena chunks[FRL_MAX_PACING_DEPTH];        // the messages that the learner's chunks point into
    frl_buffer observations[FRL_MAX_PACING_DEPTH]; // of those that left repeated frames out
} frl_seat;

// Its lease begins at the run's first round, with the slots' state if the run's start has it.
frl_seat frl_seat_create(const frl_job_plan *plan, const frl_learner_outline *outline, int number);
void frl_seat_free(frl_seat *seat);

// Sends a new holder its assignment, and the slots' state if that is up to date.
void frl_seat_assign(frl_seat *seat, frl_call *call);

void frl_seat_order(frl_seat *seat, const frl_order *order, const frl_policy_version *version,
                    frl_call *call);
void frl_seat_order_evaluation(frl_seat *seat, const frl_policy_version *version, frl_call *call);

// Sees to it that the state after the rounds ordered so far is there, or on its way. False if an earlier
// request must be answered first.
bool frl_seat_fetch_state(frl_seat *seat, frl_call *call);

// From inside the call's message handler. The chunk points into the message, which is kept in this place of
// the seat's ring.
bool frl_seat_take_chunk(frl_seat *seat, const frl_order *order, int place, frl_call *call,
                         const Fastrl__V1__Chunk *message, frl_chunk *chunk, frl_error *error);
bool frl_seat_check_evaluation(frl_seat *seat, const frl_policy_version *version,
                               const Fastrl__V1__Evaluation *message, frl_error *error);
bool frl_seat_take_state(frl_seat *seat, const Fastrl__V1__SlotState *message, frl_error *error);

void frl_seat_forget_holder(frl_seat *seat);
