// From the way that a job names its env to the env's type.
#pragma once

#include "core/env/env.h"

// Keeps no pointer into the spec. This runs a plug-in's or a Python env's code, so the caller must have the
// name from the user. NULL on failure.
const frl_env_type *frl_env_load(frl_env_catalog catalog, const frl_env_spec *spec, frl_error *error);

// After the type's last env is destroyed. NULL is fine.
void frl_env_unload(const frl_env_type *type);
