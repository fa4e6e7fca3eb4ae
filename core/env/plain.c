#include "core/env/plain.h"

#include <stdlib.h>
#include <string.h>

bool frl_plain_env_allocate(frl_env *env, size_t state_bytes, frl_error *error) {
    env->slot_bytes = env->state_bytes = state_bytes;
    env->data = calloc(env->slots, state_bytes);
    return env->data || frl_fail(error, FRL_NO_MEMORY, "out of memory for %d slots", env->slots);
}

void frl_plain_env_close(frl_env *env) {
    free(env->data);
}

void frl_plain_env_save(const frl_env *env, int slot, void *state) {
    memcpy(state, (const char *)env->data + slot * env->state_bytes, env->state_bytes);
}

void frl_plain_env_restore(frl_env *env, int slot, const void *state) {
    memcpy((char *)env->data + slot * env->state_bytes, state, env->state_bytes);
}
