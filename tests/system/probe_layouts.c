// Probes with action masks or critic-only numbers. Each shows the policy a "cue" of four random numbers in
// [-1, 1], and is cut off after ten steps.
//
// With a box, the best action is the first of those numbers, and pays 0. Otherwise it is in each dimension
// the highest allowed choice if that number is positive, or else the lowest, and pays 1. Masks are random,
// and the cue says nothing about them. A forbidden action is an error.
//
// A secret adds luck to the reward, far more than an action can change it by. Critics see the luck
// beforehand.
#include "core/env/plain.h"
#include "core/policy/layout.h"
#include "tests/system/probe_envs.h"

#include <math.h>
#include <string.h>

enum { CUE_SIZE = 4, SECRET_SIZE = 2, MOST_CHOICES = 9, EPISODE_STEPS = 10 };

static const float luck_worth = 30;

typedef struct {
    frl_action_space action;
    bool masked, secret;
    bool untold; // the critic-only numbers have nothing to do with the luck
} probe;

typedef struct {
    float cue, luck;
    float mask[MOST_CHOICES];
} slot_state;

static bool open_probe(frl_env *env, frl_error *error) {
    const probe *task = env->type->task;
    frl_spaces *spaces = &env->spaces;
    frl_observation_part secret = {.size = SECRET_SIZE, .rank = -1, .critic_only = true};
    spaces->action = task->action;
    return frl_spaces_add_part(spaces, "cue", (frl_observation_part){.size = CUE_SIZE, .rank = -1}, error) &&
           (!task->secret || frl_spaces_add_part(spaces, "secret", secret, error)) &&
           (!task->masked || frl_spaces_add_mask(spaces, error)) &&
           frl_plain_env_allocate(env, sizeof(slot_state), error);
}

static void draw_mask(const frl_action_space *space, frl_rng *rng, float *mask) {
    for (int i = 0; i < space->size; i++) {
        int count = frl_choices_of(space, i).count;
        for (int choice = 0; choice < count; choice++)
            mask[choice] = frl_rng_uniform(rng, 0, 1) < 0.5 ? 1 : 0;
        mask[frl_rng_bits(rng) % count] = 1;
        mask += count;
    }
}

static bool observe(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    (void)error;
    const probe *task = env->type->task;
    slot_state *state = &((slot_state *)env->data)[slot];
    int numbers = CUE_SIZE + env->spaces.critic_only_size;
    for (int i = 0; i < numbers; i++)
        observation[i] = (float)frl_rng_uniform(rng, -1, 1);
    state->cue = observation[0];
    if (task->secret)
        state->luck = task->untold ? (float)frl_rng_uniform(rng, -1, 1) : observation[CUE_SIZE];
    if (task->masked)
        draw_mask(&task->action, rng, state->mask);
    memcpy(observation + numbers, state->mask, env->spaces.mask_size * sizeof(float));
    return true;
}

static bool pay_for_choices(const frl_action_space *space, const slot_state *state, const float *action,
                            float *reward, frl_error *error) {
    const float *mask = state->mask;
    *reward = 0;
    for (int i = 0; i < space->size; i++) {
        frl_choices choices = frl_choices_of(space, i);
        int chosen = (int)action[i] - choices.start;
        if (chosen < 0 || chosen >= choices.count || mask[chosen] == 0)
            return frl_fail(error, FRL_ENV_FAILED, "%g is forbidden in dimension %d", action[i], i);
        int best = state->cue > 0 ? choices.count - 1 : 0;
        while (mask[best] == 0)
            best += state->cue > 0 ? -1 : 1;
        *reward += chosen == best ? 1 / (float)space->size : 0;
        mask += choices.count;
    }
    return true;
}

static bool step_probe(frl_env *env, const frl_env_step *step, frl_error *error) {
    const frl_spaces *spaces = &env->spaces;
    for (int slot = 0; slot < env->slots; slot++) {
        if (frl_slot_is_idle(step, slot))
            continue;
        const slot_state *state = &((slot_state *)env->data)[slot];
        const float *action = &step->actions[slot * spaces->action.size];
        float reward = -fabsf(action[0] - state->cue);
        if (spaces->mask_size && !pay_for_choices(&spaces->action, state, action, &reward, error))
            return false;
        step->rewards[slot] = reward + luck_worth * state->luck;
        step->flags[slot] = 0;
        observe(env, slot, &step->rngs[slot], &step->observations[slot * spaces->observation_size], error);
    }
    return true;
}

#define PROBE(name, ...)                                                                               \
    &(const frl_env_type) {                                                                            \
        .id = (name), .summary = "a probe", .max_episode_steps = EPISODE_STEPS,                        \
        .task = &(const probe){__VA_ARGS__}, .open = open_probe, .reset = observe, .step = step_probe, \
        FRL_PLAIN_ENV                                                                                  \
    }
#define BOX                                                   \
    {                                                         \
        FRL_ACTION_BOX, .size = 1, .low = {-1}, .high = { 1 } \
    }
#define CHOICES \
    { FRL_ACTION_DISCRETE, .size = 1, .count = 5, .start = -1 }

static const frl_env_type *const probes[] = {
    PROBE("MaskedChoices", CHOICES, .masked = true),
    PROBE("MaskedDials", {FRL_ACTION_MULTI_DISCRETE, .size = 3, .counts = {3, 2, 4}, .starts = {-1, 5, 0}},
          .masked = true),
    PROBE("MaskedSwitches", {FRL_ACTION_MULTI_BINARY, .size = 4}, .masked = true),
    PROBE("Secret", BOX, .secret = true),
    PROBE("UntoldSecret", BOX, .secret = true, .untold = true),
    PROBE("MaskedSecret", CHOICES, .masked = true, .secret = true),
};

frl_env_catalog layout_probes(void) {
    return (frl_env_catalog){probes, .count = FRL_COUNT(probes)};
}
