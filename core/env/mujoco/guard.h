// MuJoCo's own handler prints, writes MUJOCO_LOG.TXT and exits on an error. Calls made through the guard do
// none of that.
#pragma once

#include "core/base/error.h"

// Runs `work`. A MuJoCo error abandons it, and gives FRL_ENV_FAILED with MuJoCo's text; the mjData that it
// was using is then fit only to be reset or deleted. Warnings are dropped: mjData counts those that matter.
bool frl_mujoco_guard(bool (*work)(void *context, frl_error *error), void *context, frl_error *error);
