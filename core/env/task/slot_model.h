// A slot's own copy of a model, for `randomize` to change.
#pragma once

#include "core/base/arena.h"
#include "core/env/task/sources.h"

// Meshes, textures and other assets stay the original's, which must outlive the copy. Never delete the copy
// through MuJoCo. NULL without memory.
mjModel *frl_slot_model_create(frl_arena *arena, const mjModel *original);

// Computes what follows from the `changed` parameters, and from nothing else. Call it under the guard.
// `scratch` is needed if one is FRL_INERTIAL.
void frl_slot_model_update(mjModel *model, const mjModel *original, frl_source_set changed, mjData *scratch);
