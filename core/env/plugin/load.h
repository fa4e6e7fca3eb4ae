// Env types whose code is behind the interface of plugin.h.
#pragma once

#include "core/env/env.h"
#include "core/env/plugin/plugin.h"

// For "plugin:PATH". The library stays in the process, since it may have started threads.
const frl_env_type *frl_plugin_load(const frl_env_spec *spec, frl_error *error);

// Everything in it must last until `release`.
typedef struct {
    const frl_plugin *plugin;
    const frl_plugin *unlimited; // see frl_env_type; may be NULL
    void (*release)(void);       // when the type is unloaded, or cannot be made; may be NULL
} frl_plugin_source;

const frl_env_type *frl_plugin_type_create(frl_plugin_source source, const frl_env_spec *spec,
                                           frl_error *error);
