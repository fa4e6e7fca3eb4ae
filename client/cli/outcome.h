// Where a run stands, as its daemon or its directory tells it.
#pragma once

#include "client/cli/cli.h"

#include <string.h>

#define FRL_UNFINISHED "unfinished" // a directory with no result and no job running in it

typedef struct {
    char state[16];
    char error_kind[16];                          // of one that failed
    char reason[sizeof((frl_error *)0)->message]; // why it failed, waits or was stopped; may be empty
    int64_t steps, total_steps;
    double eval_return_mean; // NaN without an evaluation
} frl_outcome;

frl_outcome frl_outcome_in_state(const char *state, const char *reason);
frl_outcome frl_outcome_of_failure(const frl_error *failure);
frl_outcome frl_outcome_of_job(const Fastrl__V1__Job *job);
bool frl_outcome_of_directory(const char *run_dir, frl_outcome *outcome, frl_error *error);

static inline bool frl_outcome_is(const frl_outcome *outcome, const char *state) {
    return strcmp(outcome->state, state) == 0;
}

static inline bool frl_outcome_is_active(const frl_outcome *outcome) {
    return frl_outcome_is(outcome, "queued") || frl_outcome_is(outcome, "running");
}
