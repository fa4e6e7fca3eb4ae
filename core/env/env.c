#include "core/env/env.h"

#include <stdlib.h>

static frl_env *open_env(const frl_env_type *type, int slots, frl_env_metrics *outer_metrics,
                         frl_error *error) {
    if (slots < 1 || slots > FRL_MAX_SLOTS) {
        frl_error_set(error, FRL_BAD_INPUT, "%d slots; the range is 1 to %d", slots, FRL_MAX_SLOTS);
        return NULL;
    }
    frl_env *env = calloc(1, sizeof *env);
    if (!env || !(env->metrics = outer_metrics ? outer_metrics : frl_env_metrics_create(slots))) {
        free(env);
        frl_error_set(error, FRL_NO_MEMORY, "out of memory");
        return NULL;
    }
    env->type = type;
    env->slots = slots;
    env->failed_slot = -1;
    env->is_inner = outer_metrics != NULL;
    if (!type->open(env, error)) {
        frl_env_destroy(env);
        return NULL;
    }
    return env;
}

frl_env *frl_env_open_inside(const frl_env *outer, const frl_env_type *type, frl_error *error) {
    return open_env(type, outer->slots, outer->metrics, error);
}

frl_env *frl_env_create(const frl_env_type *type, int slots, frl_error *error) {
    frl_env *env = open_env(type, slots, NULL, error);
    if (!env)
        frl_error_prefix(error, "%s", type->id);
    return env;
}

void frl_env_destroy(frl_env *env) {
    if (!env)
        return;
    if (env->type->close)
        env->type->close(env);
    if (!env->is_inner)
        frl_env_metrics_destroy(env->metrics);
    free(env);
}

bool frl_env_describe(const frl_env_type *type, frl_spaces *spaces, frl_error *error) {
    frl_env *env = frl_env_create(type, 1, error);
    if (!env)
        return false;
    *spaces = env->spaces;
    frl_env_destroy(env);
    return true;
}
