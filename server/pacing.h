// Lockstep pacing: what each actor is to be asked next. Only counts enter it, never time, so a job's result
// does not depend on load or on how its slots are spread over actors.
//
// Version v of the policy is the one after v rounds have been learnt. Round r is collected with version
// r - policy_lag, so no more than policy_lag + 1 rounds and versions are ever in use, and rings of that
// depth hold them. An evaluation of version v goes to the first actor ahead of round v + policy_lag, and
// actors answer in order, so that version is still in its ring when the result arrives.
//
// An offline job's rounds need no actor. Each is released to the learner when it could have been collected.
#pragma once

#include "core/base/error.h"
#include "core/base/limits.h"

#include <stdint.h>

#define FRL_MAX_PACING_DEPTH (FRL_MAX_POLICY_LAG + 1)

// One actor's slots, and how far it has come.
typedef struct {
    int first_slot;
    int slots;
    int64_t ordered;   // rounds
    int64_t delivered; // rounds
    int64_t evaluations_ordered;
    bool held; // it is to get no further round for now
} frl_lease;

typedef struct {
    int64_t rounds;
    int policy_lag;
    bool priming; // round 0 primes the normaliser, so no other is collected before it is learnt
    bool evaluating;
    int64_t eval_every; // steps; 0 for the end only
    bool offline;
} frl_pacing_rules;

// Start it zeroed, apart from the rules.
typedef struct {
    frl_pacing_rules rules;
    int64_t learnt; // rounds
    int64_t steps;
    int64_t evaluations_due, evaluations_done;
    int64_t evaluated_versions[FRL_MAX_PACING_DEPTH];
} frl_pacing;

typedef struct {
    bool evaluation;
    int64_t round; // unless it is an evaluation
    int64_t version;
} frl_request;

// The index-th of `count` even shares of the slots.
frl_lease frl_lease_share(int slots, int count, int index);

// Counts one more round as learnt, after which the job has taken `steps` env steps.
void frl_pacing_learnt(frl_pacing *pacing, int64_t steps);

// Whether the learner may begin this round of an offline job, and so overwrite the oldest version.
bool frl_pacing_releases(const frl_pacing *pacing, int64_t round);

// The lease's next request, which then counts as sent. False if it has to wait for the learner.
bool frl_pacing_next(const frl_pacing *pacing, frl_lease *lease, frl_request *request);

// Whether the lease's actor has a request that it has not answered.
bool frl_pacing_owes(const frl_pacing *pacing, const frl_lease *lease);

// The request that an evaluation, or else a chunk, from the lease's actor would answer. False if it is
// out of turn.
bool frl_pacing_awaited(const frl_pacing *pacing, const frl_lease *lease, bool evaluation,
                        frl_request *request);

// Counts an awaited request as answered.
void frl_pacing_answered(frl_pacing *pacing, frl_lease *lease, const frl_request *request);

// After an actor is lost: all that it had not answered will be asked again.
void frl_pacing_rewind(const frl_pacing *pacing, frl_lease *lease);

bool frl_pacing_finished(const frl_pacing *pacing);
