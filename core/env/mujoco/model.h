// Loading an installed MJCF model, and what follows from a model alone.
#pragma once

#include "core/base/error.h"

#include <mujoco/mujoco.h>
#include <stdint.h>

// Changes a spec before it is compiled, or refuses it. `apply` may be NULL.
typedef struct {
    bool (*apply)(void *context, mjSpec *spec, frl_error *error);
    void *context;
} frl_spec_edit;

// `file` is an absolute path, or a name in $FASTRL_MODELS_DIR, which defaults to ../share/fastrl/models from
// the running program. Call it under frl_mujoco_guard. NULL on failure.
mjModel *frl_mujoco_load_model(const char *file, frl_spec_edit edit, frl_error *error);

// Of that file's text, whatever its byte-order mark, line ends and indentation.
bool frl_mujoco_hash_model(const char *file, uint64_t *hash, frl_error *error);

// The hinge or slide joint that an actuator acts on, or -1.
int frl_mujoco_driven_joint(const mjModel *model, int actuator);

// Whether it is as <position> makes it.
bool frl_mujoco_is_position_servo(const mjModel *model, int actuator);
