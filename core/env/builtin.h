// The built-in envs. Each is a file of classic/ or a task file, a line here and a row in catalog.c.
#pragma once

#include "core/env/env.h"

extern const frl_env_type frl_acrobot;
extern const frl_env_type frl_cartpole;
extern const frl_env_type frl_mountain_car;
extern const frl_env_type frl_mountain_car_continuous;
extern const frl_env_type frl_pendulum;

extern const frl_env_type frl_ant;
extern const frl_env_type frl_half_cheetah;
extern const frl_env_type frl_hopper;
extern const frl_env_type frl_humanoid;
extern const frl_env_type frl_humanoid_standup;
extern const frl_env_type frl_inverted_double_pendulum;
extern const frl_env_type frl_inverted_pendulum;
extern const frl_env_type frl_pusher;
extern const frl_env_type frl_reacher;
extern const frl_env_type frl_swimmer;
extern const frl_env_type frl_walker2d;
