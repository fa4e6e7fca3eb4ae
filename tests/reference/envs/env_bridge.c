// A built-in env or a task file behind flat functions, for built_in.py to call through ctypes.
#include "core/env/load.h"
#include "core/env/stepper.h"
#include "core/env/wrapper.h"

#include <stdlib.h>

enum { MAX_SLOTS = 8 };

typedef struct {
    const frl_env_type *type;
    frl_env_wrapper wrapper;
    frl_stepper stepper;
    int64_t episode_steps[MAX_SLOTS];
    frl_rng rngs[MAX_SLOTS];
} frl_env_bridge;

frl_env_bridge *frl_env_bridge_open(const char *id, int slots, const frl_transforms *transforms);
void frl_env_bridge_close(frl_env_bridge *bridge);
const char *frl_env_bridge_error(void);
const char *frl_env_bridge_listed(size_t index);
const frl_spaces *frl_env_bridge_spaces(const frl_env_bridge *bridge);
int frl_env_bridge_time_limit(const frl_env_bridge *bridge);
size_t frl_env_bridge_state_bytes(const frl_env_bridge *bridge);
void frl_env_bridge_save(const frl_env_bridge *bridge, int slot, void *state);
void frl_env_bridge_restore(frl_env_bridge *bridge, int slot, const void *state);
bool frl_env_bridge_reset(frl_env_bridge *bridge, int slot, float *observation);
bool frl_env_bridge_step(frl_env_bridge *bridge, const float *actions, float *observations, float *rewards,
                         uint8_t *flags);

static frl_error last_error;

frl_env_bridge *frl_env_bridge_open(const char *id, int slots, const frl_transforms *transforms) {
    const frl_env_type *type = frl_env_load(frl_builtin_envs(), &(frl_env_spec){.id = id}, &last_error);
    frl_env_bridge *bridge = type && slots <= MAX_SLOTS ? calloc(1, sizeof *bridge) : NULL;
    frl_env *env =
        bridge ? frl_env_create(frl_env_wrap(&bridge->wrapper, type, *transforms), slots, &last_error) : NULL;
    if (!env) {
        frl_env_unload(type);
        free(bridge);
        return NULL;
    }
    bridge->type = type;
    bridge->stepper = (frl_stepper){.env = env, .episode_steps = bridge->episode_steps, .unit = "slot"};
    for (int slot = 0; slot < slots; slot++)
        bridge->rngs[slot] = frl_rng_for(0, FRL_STREAM_ENV, slot);
    return bridge;
}

void frl_env_bridge_close(frl_env_bridge *bridge) {
    frl_env_destroy(bridge->stepper.env);
    frl_env_unload(bridge->type);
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

int frl_env_bridge_time_limit(const frl_env_bridge *bridge) {
    return bridge->stepper.env->type->max_episode_steps;
}

size_t frl_env_bridge_state_bytes(const frl_env_bridge *bridge) {
    return bridge->stepper.env->state_bytes;
}

void frl_env_bridge_save(const frl_env_bridge *bridge, int slot, void *state) {
    bridge->stepper.env->type->save(bridge->stepper.env, slot, state);
}

void frl_env_bridge_restore(frl_env_bridge *bridge, int slot, const void *state) {
    bridge->stepper.env->type->restore(bridge->stepper.env, slot, state);
    bridge->episode_steps[slot] = 0;
}

bool frl_env_bridge_reset(frl_env_bridge *bridge, int slot, float *observation) {
    return frl_stepper_reset(&bridge->stepper, slot, &bridge->rngs[slot], observation, &last_error);
}

bool frl_env_bridge_step(frl_env_bridge *bridge, const float *actions, float *observations, float *rewards,
                         uint8_t *flags) {
    frl_env_step step = {actions, bridge->rngs, observations, rewards, flags, NULL};
    return frl_stepper_step(&bridge->stepper, &step, &last_error);
}
