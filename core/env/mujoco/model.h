// Loading an MJCF model, and what follows from the model alone.
#pragma once

#include "core/base/error.h"
#include "core/env/spaces.h"

#include <mujoco/mujoco.h>

// `file` is an absolute path, or a name in $FASTRL_MODELS_DIR, which defaults to ../share/fastrl/models from
// the running program. `fixed_pairs` asks for frl_mujoco_fix_pairs. Call it under frl_mujoco_guard.
// NULL on failure.
mjModel *frl_mujoco_load_model(const char *file, bool fixed_pairs, frl_error *error);

// Of that file's text, whatever its byte-order mark, line ends and indentation.
bool frl_mujoco_hash_model(const char *file, uint64_t *hash, frl_error *error);

// The box of the actuators' control ranges. FRL_BAD_INPUT names an actuator that has none.
bool frl_mujoco_action_space(const mjModel *model, frl_action_space *space, frl_error *error);
