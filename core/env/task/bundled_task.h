// A user's task file as an env type.
#pragma once

#include "core/env/env.h"

// From the spec's bundle, or without one from the file that its id names. NULL on failure.
const frl_env_type *frl_task_load(const frl_env_spec *spec, frl_error *error);
