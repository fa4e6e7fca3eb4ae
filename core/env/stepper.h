// The checked way to drive an env, which collection and evaluation share: the time limit, the stop flag, the
// progress count, the episodes of the env's metrics, and the rule that nothing non-finite goes in or comes
// out.
#pragma once

#include "core/env/control.h"
#include "core/env/env.h"

typedef struct {
    frl_env *env;
    frl_env_control *control; // may be NULL
    int64_t *episode_steps;   // per slot

    // Messages say "<unit> <first + slot>, step <step>".
    const char *unit;
    int first;
    int64_t step; // steps begun so far
} frl_stepper;

bool frl_stepper_reset(frl_stepper *stepper, int slot, frl_rng *rng, float *observation, frl_error *error);
bool frl_stepper_step(frl_stepper *stepper, const frl_env_step *step, frl_error *error);

// Checks a policy's output for the next step, `size` numbers per slot. FRL_DIVERGED if one is not finite.
// frl_stepper_step does so for the actions themselves.
bool frl_stepper_check_output(const frl_stepper *stepper, const char *what, const float *values, int size,
                              frl_error *error);
