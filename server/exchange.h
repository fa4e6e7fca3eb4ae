// The traffic between one job's learner and its actors: requests out, checked chunks in.
#pragma once

#include "proto/messages.h"
#include "server/job_status.h"
#include "server/learner_thread.h"

typedef struct frl_exchange frl_exchange;

// The learner must be ready. Once it has been told to stop, nothing more may be sent or taken.
frl_exchange *frl_exchange_create(const frl_job_plan *plan, frl_learner_thread *learner, frl_error *error);
void frl_exchange_destroy(frl_exchange *exchange); // after the learner's thread has ended

// Takes in the rounds that have been learnt since the last call, and adds them to the status.
void frl_exchange_catch_up(frl_exchange *exchange, int64_t learnt, frl_job_status *status);

// Lets an offline job's learner go as far as it may.
void frl_exchange_release_rounds(frl_exchange *exchange);

// Sends the actor all that it can be asked now, starting with its assignment.
void frl_exchange_send(frl_exchange *exchange, int actor, uint32_t incarnation, frl_call *call);

// From inside the call's message handler. Hands the learner each round that is now complete.
bool frl_exchange_take_chunk(frl_exchange *exchange, int actor, frl_call *call,
                             const Fastrl__V1__Chunk *message, frl_error *error);

// The version that was evaluated, good until the next round is handed over. NULL for a bad or unasked result.
const frl_policy_version *frl_exchange_take_evaluation(frl_exchange *exchange, int actor,
                                                       const Fastrl__V1__Evaluation *message,
                                                       frl_error *error);

// The actor's replacement will get its assignment, and every request that had no answer.
void frl_exchange_forget_actor(frl_exchange *exchange, int actor);

bool frl_exchange_owes(const frl_exchange *exchange, int actor);
bool frl_exchange_all_learnt(const frl_exchange *exchange);
bool frl_exchange_finished(const frl_exchange *exchange); // and evaluated
