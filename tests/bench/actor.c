// fastrl-actor with one env, FreeCheetah, for the service benchmark. Its spaces and episodes are those of
// HalfCheetah-v5, but a step costs next to nothing, so that one core can feed the daemon all that it takes.
#include "client/actor/actor.h"

#include "core/env/plain.h"

enum { OBSERVATION_SIZE = 17, ACTION_SIZE = 6, EPISODE_STEPS = 1000 };

static bool open_env(frl_env *env, frl_error *error) {
    env->spaces = (frl_spaces){OBSERVATION_SIZE, .action = {.kind = FRL_ACTION_BOX, .size = ACTION_SIZE}};
    for (int i = 0; i < ACTION_SIZE; i++) {
        env->spaces.action.low[i] = -1;
        env->spaces.action.high[i] = 1;
    }
    return frl_plain_env_allocate(env, OBSERVATION_SIZE * sizeof(float), error);
}

static bool reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    (void)error;
    float *state = (float *)env->data + (size_t)slot * OBSERVATION_SIZE;
    for (int i = 0; i < OBSERVATION_SIZE; i++)
        observation[i] = state[i] = (float)frl_rng_uniform(rng, -1, 1);
    return true;
}

// Each number drifts towards one of the action's.
static frl_plain_outcome advance(void *data, const float *action, float *observation) {
    float *state = data;
    for (int i = 0; i < OBSERVATION_SIZE; i++)
        observation[i] = state[i] += 0.1f * (action[i % ACTION_SIZE] - state[i]);
    return (frl_plain_outcome){.reward = state[0]};
}

static bool step(frl_env *env, const frl_env_step *taken, frl_error *error) {
    (void)error;
    return frl_plain_env_step(env, taken, advance);
}

static const frl_env_type free_cheetah = {
    .id = "FreeCheetah",
    .summary = "HalfCheetah's sizes, without its physics",
    .max_episode_steps = EPISODE_STEPS,
    .open = open_env,
    .reset = reset,
    .step = step,
    FRL_PLAIN_ENV,
};

int main(int argc, char **argv) {
    static const frl_env_type *const types[] = {&free_cheetah};
    return frl_actor_main(argc, argv, (frl_env_catalog){types, .count = FRL_COUNT(types)});
}
