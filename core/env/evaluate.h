// Scores a policy's deterministic actions on an env and streams of its own, so training is not disturbed.
#pragma once

#include "core/env/control.h"
#include "core/env/env.h"
#include "core/env/evaluation.h"
#include "core/policy/agent.h"

typedef struct {
    const frl_env_type *env; // bare: the policy brings its transforms
    uint64_t seed;           // episode i depends on the seed, i and the policy alone
    int episodes;
    int max_steps;            // cuts an episode that the env has not ended by then
    frl_env_control *control; // may be NULL
} frl_evaluation_config;

// Fails with FRL_BAD_INPUT for a count below 1 or a policy that does not fit, and otherwise as
// frl_collector_run does.
bool frl_evaluate(const frl_evaluation_config *config, const frl_policy *policy, const frl_backend *backend,
                  frl_evaluation *result, frl_error *error);

typedef enum { FRL_ZERO_ACTIONS, FRL_RANDOM_ACTIONS, FRL_BASELINES } frl_baseline;

// The same with no policy, on the bare env: the allowed action nearest to zero, or a uniformly random one.
// After `max_seconds` the episode in play is capped, and is the last.
bool frl_evaluate_baseline(const frl_evaluation_config *config, frl_baseline baseline, double max_seconds,
                           frl_evaluation *result, frl_error *error);

// Whether the env, under the policy's transforms, gives the observations that the policy reads and accepts
// every action that it can take. FRL_BAD_INPUT, saying what differs, if not.
bool frl_policy_fits(const frl_policy *policy, const char *env_id, const frl_spaces *env_spaces,
                     frl_error *error);
