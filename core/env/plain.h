// For an env whose whole state is `state_bytes` of plain data per slot, in one array at `data`.
#pragma once

#include "core/env/env.h"

// For `open` to call. The states start zeroed.
bool frl_plain_env_allocate(frl_env *env, size_t state_bytes, frl_error *error);

void frl_plain_env_close(frl_env *env);
void frl_plain_env_save(const frl_env *env, int slot, void *state);
void frl_plain_env_restore(frl_env *env, int slot, const void *state);

// The rest of such an env's frl_env_type.
#define FRL_PLAIN_ENV \
    .close = frl_plain_env_close, .save = frl_plain_env_save, .restore = frl_plain_env_restore
