// In a small model, searching for geoms that might touch costs more than testing every pair that can.
#pragma once

#include <mujoco/mujoco.h>
#include <stdbool.h>

// Replaces the search with a fixed list of contact pairs, before the spec is compiled. False, with no change,
// unless the physics stays the same: geoms that can touch are named, and their contact parameters need no
// averaging. Pairs copy those parameters, so later changes to a geom's friction have no effect.
bool frl_mujoco_fix_pairs(mjSpec *spec);
