#include "core/env/stepper.h"

#include "core/base/finite.h"
#include "core/replay/chunk.h"

#include <inttypes.h>
#include <math.h>

static const char *spell(float non_finite) {
    return isnan(non_finite) ? "NaN" : "infinite";
}

// Says where the error happened, and is false.
static bool locate(const frl_stepper *stepper, int64_t slot, int64_t step, frl_error *error) {
    frl_error_prefix(error, "%s, %s %" PRId64 ", step %" PRId64, stepper->env->type->id, stepper->unit,
                     stepper->first + slot, step);
    return false;
}

bool frl_stepper_check_output(const frl_stepper *stepper, const char *what, const float *values, int size,
                              frl_error *error) {
    int64_t bad = frl_find_non_finite(values, (size_t)stepper->env->slots * size);
    if (bad < 0)
        return true;
    frl_error_set(error, FRL_DIVERGED,
                  "the policy's %s %d is %s: the learner diverged; try a lower learning_rate", what,
                  (int)(bad % size), spell(values[bad]));
    return locate(stepper, bad / size, stepper->step + 1, error);
}

static bool check_observations(const frl_stepper *stepper, int first_slot, int slots,
                               const float *observations, const char *when, frl_error *error) {
    int size = stepper->env->spaces.observation_size;
    int64_t bad =
        frl_find_non_finite_in_rows(observations, slots, size, frl_number_size(&stepper->env->spaces));
    if (bad < 0)
        return true;
    frl_error_set(error, FRL_ENV_FAILED, "observation %d is %s%s: the env gave bad data", (int)(bad % size),
                  spell(observations[bad]), when);
    return locate(stepper, first_slot + bad / size, stepper->step, error);
}

// Of an episode that goes on.
static bool check_mask(const frl_stepper *stepper, int slot, const float *observation, frl_error *error) {
    const frl_spaces *spaces = &stepper->env->spaces;
    const float *mask = observation + frl_mask_start(spaces);
    for (int dimension = 0; spaces->mask_size && dimension < spaces->action.size; dimension++) {
        bool any = false;
        for (int left = frl_choices_of(&spaces->action, dimension).count; left > 0; left--)
            any |= *mask++ != 0;
        if (any)
            continue;
        frl_error_set(error, FRL_ENV_FAILED,
                      "the action mask allows nothing: allow an action, or end the episode");
        if (spaces->action.size > 1)
            frl_error_prefix(error, "action dimension %d", dimension);
        return locate(stepper, slot, stepper->step, error);
    }
    return true;
}

static bool check_rewards(const frl_stepper *stepper, const float *rewards, frl_error *error) {
    int64_t bad = frl_find_non_finite(rewards, stepper->env->slots);
    if (bad < 0)
        return true;
    frl_error_set(error, FRL_ENV_FAILED, "the reward is %s: the env gave bad data", spell(rewards[bad]));
    return locate(stepper, bad, stepper->step, error);
}

bool frl_stepper_reset(frl_stepper *stepper, int slot, frl_rng *rng, float *observation, frl_error *error) {
    frl_env *env = stepper->env;
    stepper->episode_steps[slot] = 0;
    frl_env_metrics_begin_episode(env->metrics, slot);
    if (!env->type->reset(env, slot, rng, observation, error))
        return locate(stepper, slot, stepper->step, error);
    return check_observations(stepper, slot, 1, observation, " after a reset", error) &&
           check_mask(stepper, slot, observation, error);
}

bool frl_stepper_step(frl_stepper *stepper, const frl_env_step *step, frl_error *error) {
    frl_env *env = stepper->env;
    if (stepper->control && atomic_load_explicit(&stepper->control->stop, memory_order_relaxed))
        return frl_fail(error, FRL_CANCELLED, "stopped");
    if (!frl_stepper_check_output(stepper, "action", step->actions, env->spaces.action.size, error))
        return false;

    stepper->step++;
    if (!env->type->step(env, step, error)) {
        if (env->failed_slot >= 0)
            return locate(stepper, env->failed_slot, stepper->step, error);
        frl_error_prefix(error, "%s, step %" PRId64, env->type->id, stepper->step);
        return false;
    }
    if (!check_observations(stepper, 0, env->slots, step->observations, "", error) ||
        !check_rewards(stepper, step->rewards, error))
        return false;

    for (int slot = 0; slot < env->slots; slot++) {
        if (++stepper->episode_steps[slot] == env->type->max_episode_steps)
            step->flags[slot] |= FRL_STEP_TRUNCATED;
        if (step->flags[slot] & FRL_STEP_ENDED)
            frl_env_metrics_end_episode(env->metrics, slot);
        else if (env->spaces.mask_size &&
                 !check_mask(stepper, slot, step->observations + (size_t)slot * env->spaces.observation_size,
                             error))
            return false;
    }
    if (stepper->control)
        atomic_fetch_add_explicit(&stepper->control->steps, env->slots, memory_order_relaxed);
    return true;
}
