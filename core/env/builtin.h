// The built-in envs. Each is one file, a line here and a row in catalog.c.
#pragma once

#include "core/env/env.h"

extern const frl_env_type frl_cartpole;
extern const frl_env_type frl_pendulum;
extern const frl_env_type frl_half_cheetah;
