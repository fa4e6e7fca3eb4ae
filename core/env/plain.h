// For an env whose whole state is `state_bytes` of plain data per slot, in one array at `data`.
#pragma once

#include "core/env/env.h"
#include "core/replay/chunk.h"

// For `open` to call. The states start zeroed.
bool frl_plain_env_allocate(frl_env *env, size_t state_bytes, frl_error *error);

void frl_plain_env_close(frl_env *env);
void frl_plain_env_save(const frl_env *env, int slot, void *state);
void frl_plain_env_restore(frl_env *env, int slot, const void *state);

typedef struct {
    double reward;
    bool terminated;
} frl_plain_outcome;

// Steps one slot's state, and observes the result.
typedef frl_plain_outcome frl_plain_advance(void *state, const float *action, float *observation);

// For `step` to call. It is inline so that `advance` is too.
static inline bool frl_plain_env_step(frl_env *env, const frl_env_step *step, frl_plain_advance *advance) {
    for (int slot = 0; slot < env->slots; slot++) {
        if (frl_slot_is_idle(step, slot))
            continue;
        frl_plain_outcome outcome = advance((char *)env->data + slot * env->state_bytes,
                                            step->actions + slot * env->spaces.action.size,
                                            step->observations + slot * env->spaces.observation_size);
        step->rewards[slot] = (float)outcome.reward;
        step->flags[slot] = outcome.terminated ? FRL_STEP_TERMINATED : 0;
    }
    return true;
}

// The rest of such an env's frl_env_type.
#define FRL_PLAIN_ENV \
    .close = frl_plain_env_close, .save = frl_plain_env_save, .restore = frl_plain_env_restore
