// The traffic between one job's learner and its leases: requests out, checked answers in, at the job's
// pacing.
#pragma once

#include "proto/messages.h"
#include "server/job_status.h"
#include "server/learner_thread.h"

typedef struct frl_exchange frl_exchange;

typedef struct {
    const frl_job_plan *plan;
    frl_learner_thread *learner; // ready
    // The stream of the lease's holder. NULL if it has none, as must be so once the learner is told to stop.
    frl_call *(*stream)(void *context, int lease);
    void *context;
} frl_exchange_config;

frl_exchange *frl_exchange_create(const frl_exchange_config *config, frl_error *error);
void frl_exchange_destroy(frl_exchange *exchange); // after the learner's thread has ended

// Takes in the rounds that have been learnt since the last call, and adds them to the status.
void frl_exchange_catch_up(frl_exchange *exchange, int64_t learnt, frl_job_status *status);

// Sends all that may be asked now, and hands the learner all that it may have.
void frl_exchange_proceed(frl_exchange *exchange);

bool frl_exchange_all_learnt(const frl_exchange *exchange);
bool frl_exchange_finished(const frl_exchange *exchange); // and evaluated

// Answers, from inside the call's message handler. They fail for one that is bad or out of turn.

bool frl_exchange_take_chunk(frl_exchange *exchange, int lease, frl_call *call,
                             const Fastrl__V1__Chunk *message, frl_error *error);
bool frl_exchange_take_state(frl_exchange *exchange, int lease, const Fastrl__V1__SlotState *message,
                             frl_error *error);

// The version that was evaluated, good until the exchange next proceeds. NULL with FRL_OK if another
// lease has already answered.
const frl_policy_version *frl_exchange_take_evaluation(frl_exchange *exchange, int lease,
                                                       const Fastrl__V1__Evaluation *message,
                                                       frl_error *error);

// Holders.

// Sends the lease's holder all that it can be asked now, starting with its assignment.
void frl_exchange_serve(frl_exchange *exchange, int lease);
bool frl_exchange_owes(const frl_exchange *exchange, int lease);

// The next holder begins new episodes, and gets every request that had no answer.
void frl_exchange_lose_holder(frl_exchange *exchange, int lease);

// After a recall the holder gets no more work. Once it has given the slots' state, the lease can be vacated,
// and the next holder goes on as if nothing had happened.
void frl_exchange_recall(frl_exchange *exchange, int lease);
bool frl_exchange_vacate(frl_exchange *exchange, int lease);

// Boundaries between rounds, where checkpoints fall. Proceed after each of these.

// Holds the learner at the first boundary that no lease has been sent past. False, and nothing is done, if
// that is the job's end and the exchange has not been halted.
bool frl_exchange_seek_boundary(frl_exchange *exchange);

// Lets nothing go past that boundary, ever, or past an earlier one where a holder is missing. Gives the
// round that the learner will stop before. Call it again after every event.
int64_t frl_exchange_halt(frl_exchange *exchange);

// Whether the learner has come to the boundary that was sought, and the slots' state is there.
bool frl_exchange_at_boundary(const frl_exchange *exchange);

// Fills in the exchange's part of the state, and lets the learner go on.
bool frl_exchange_pass_boundary(frl_exchange *exchange, frl_run_state *state, frl_error *error);
