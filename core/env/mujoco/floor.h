// In a small model, searching for geoms that might touch costs more than testing each against the floor:
// a seventh of a HalfCheetah step.
#pragma once

#include <mujoco/mujoco.h>

// Replaces the search with a fixed list of contact pairs, before the spec is compiled. It does so only if the
// physics stays the same: every other geom is named, can touch nothing but the floor, and has the floor's
// contact parameters. Pairs copy those parameters, so later changes to a geom's friction have no effect.
void frl_mujoco_pair_with_floor(mjSpec *spec, const char *floor_name);
