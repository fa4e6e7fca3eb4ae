// MuJoCo's model from a bundle. No file is opened, whatever the model names.
#pragma once

#include "core/format/bundle.h"

#include <mujoco/mujoco.h>

// `edit`, unless NULL, may change the spec before it is compiled, or refuse it. Call this under
// frl_mujoco_guard. The model does not need the bundle. NULL on failure: FRL_BAD_INPUT with the file and
// line.
mjModel *frl_bundled_model_load(const frl_bundle *bundle,
                                bool (*edit)(void *context, mjSpec *spec, frl_error *error), void *context,
                                frl_error *error);
