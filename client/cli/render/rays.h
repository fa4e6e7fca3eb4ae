// A plain picture of a MuJoCo scene for a machine with no OpenGL: geoms in their own colours, lit from above,
// with shadows on a chequered floor. A texture gives only its mean colour.
#pragma once

#include "core/base/error.h"

#include <mujoco/mujoco.h>

// Fills `pixels` with RGB, top row first.
bool frl_cast_rays(const mjModel *model, const mjData *data, const mjvScene *scene, int width, int height,
                   uint8_t *pixels, frl_error *error);
