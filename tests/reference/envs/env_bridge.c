// One slot of a built-in env behind flat functions, for test_envs.py to call through ctypes.
#include "core/env/stepper.h"

#include <stdlib.h>

typedef struct {
    frl_stepper stepper;
    int64_t episode_steps;
    frl_rng rng;
} frl_env_bridge;

frl_env_bridge *frl_env_bridge_open(const char *id);
void frl_env_bridge_close(frl_env_bridge *bridge);
const char *frl_env_bridge_error(void);
const char *frl_env_bridge_listed(size_t index);
const frl_spaces *frl_env_bridge_spaces(const frl_env_bridge *bridge);
size_t frl_env_bridge_save(const frl_env_bridge *bridge, void *state, size_t capacity);
bool frl_env_bridge_reset(frl_env_bridge *bridge, float *observation);
int frl_env_bridge_step(frl_env_bridge *bridge, const float *action, float *observation, float *reward);

static frl_error last_error;

frl_env_bridge *frl_env_bridge_open(const char *id) {
    const frl_env_type *type = frl_env_find(frl_builtin_envs(), id, &last_error);
    frl_env *env = type ? frl_env_create(type, 1, &last_error) : NULL;
    frl_env_bridge *bridge = env ? calloc(1, sizeof *bridge) : NULL;
    if (!bridge) {
        frl_env_destroy(env);
        return NULL;
    }
    bridge->stepper = (frl_stepper){.env = env, .episode_steps = &bridge->episode_steps, .unit = "slot"};
    bridge->rng = frl_rng_for(0, FRL_STREAM_ENV, 0);
    return bridge;
}

void frl_env_bridge_close(frl_env_bridge *bridge) {
    frl_env_destroy(bridge->stepper.env);
    free(bridge);
}

const char *frl_env_bridge_error(void) {
    return last_error.message;
}

// NULL past the end.
const char *frl_env_bridge_listed(size_t index) {
    frl_env_catalog catalog = frl_builtin_envs();
    return index < catalog.count ? catalog.types[index]->id : NULL;
}

const frl_spaces *frl_env_bridge_spaces(const frl_env_bridge *bridge) {
    return &bridge->stepper.env->spaces;
}

// Gives the size of the state, or 0 if it does not fit.
size_t frl_env_bridge_save(const frl_env_bridge *bridge, void *state, size_t capacity) {
    const frl_env *env = bridge->stepper.env;
    if (env->state_bytes > capacity)
        return 0;
    env->type->save(env, 0, state);
    return env->state_bytes;
}

bool frl_env_bridge_reset(frl_env_bridge *bridge, float *observation) {
    return frl_stepper_reset(&bridge->stepper, 0, &bridge->rng, observation, &last_error);
}

// Gives the step's flags, or -1.
int frl_env_bridge_step(frl_env_bridge *bridge, const float *action, float *observation, float *reward) {
    uint8_t flags = 0;
    frl_env_step step = {action, &bridge->rng, observation, reward, &flags, NULL};
    return frl_stepper_step(&bridge->stepper, &step, &last_error) ? flags : -1;
}
