#include "core/env/load.h"

#include "core/env/plugin/load.h"
#include "core/env/task/bundled_task.h"

static const frl_env_type *find_built_in(frl_env_catalog catalog, const frl_env_spec *spec,
                                         frl_error *error) {
    const frl_env_type *type = frl_env_find(catalog, spec->id, error);
    if (!type || !spec->kwargs || !spec->kwargs[0])
        return type;
    frl_error_set(error, FRL_BAD_INPUT, "the built-in %s takes no env_kwargs; Gymnasium's \"gym:%s\" does",
                  type->id, type->id);
    return NULL;
}

const frl_env_type *frl_env_load(frl_env_catalog catalog, const frl_env_spec *spec, frl_error *error) {
    if (spec->atari_wrapper && spec->atari_wrapper[0] && frl_env_kind_of(spec->id) != FRL_ENV_PYTHON) {
        frl_error_set(error, FRL_BAD_INPUT, "atari_wrapper needs a game such as gym:ALE/Pong-v5, not %s",
                      spec->id);
        return NULL;
    }
    switch (frl_env_kind_of(spec->id)) {
    case FRL_ENV_PYTHON:
        if (catalog.load_python)
            return catalog.load_python(spec, error);
        frl_error_set(error, FRL_BAD_INPUT, "%s needs an actor that runs in Python; start one with --env",
                      spec->id);
        return NULL;
    case FRL_ENV_TASK: return frl_task_load(spec, error);
    case FRL_ENV_PLUGIN: return frl_plugin_load(spec, error);
    default: return find_built_in(catalog, spec, error);
    }
}

void frl_env_unload(const frl_env_type *type) {
    if (type && type->unload)
        type->unload(type);
}
