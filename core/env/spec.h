// How a job names its env.
#pragma once

#include <stdbool.h>
#include <string.h>
#include <strings.h>

typedef enum {
    FRL_ENV_BUILT_IN, // HalfCheetah-v5
    FRL_ENV_TASK,     // TASK.yaml, .yml or .json
    FRL_ENV_PYTHON,   // gym:ID or python:MODULE:CALLABLE
    FRL_ENV_PLUGIN,   // plugin:LIB.so
} frl_env_kind;

// A view: whoever filled it owns the texts and the bundle.
typedef struct {
    const char *id;
    const char *kwargs; // the job's `env_kwargs` as a JSON object; NULL or empty for none
    // A task file with its model, as frl_task_pack gives it. `id` then only names it in messages.
    const void *bundle;
    size_t bundle_bytes;
    const char *atari_wrapper; // as frl_atari_text_of gives it; NULL or empty for none
} frl_env_spec;

static inline frl_env_kind frl_env_kind_of(const char *id) {
    if (strncmp(id, "gym:", 4) == 0 || strncmp(id, "python:", 7) == 0)
        return FRL_ENV_PYTHON;
    if (strncmp(id, "plugin:", 7) == 0)
        return FRL_ENV_PLUGIN;
    const char *dot = strrchr(id, '.');
    bool file = dot && (!strcasecmp(dot, ".yaml") || !strcasecmp(dot, ".yml") || !strcasecmp(dot, ".json"));
    return file ? FRL_ENV_TASK : FRL_ENV_BUILT_IN;
}

static inline bool frl_env_names_code(const char *id) {
    return frl_env_kind_of(id) == FRL_ENV_PYTHON || frl_env_kind_of(id) == FRL_ENV_PLUGIN;
}
