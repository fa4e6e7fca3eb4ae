// Which remote actor should serve which job. It changes nothing.
#pragma once

#include "server/lobby.h"

// `actor_env` is that of its command line, or empty.
bool frl_lobby_env_suits(const char *actor_env, const char *job_env);

// The oldest job that suits the guest and has no actor, or else the oldest with room. NULL if there is none.
frl_posting *frl_lobby_choose_job(const frl_lobby *lobby, const frl_guest *guest);

// A guest that its job can spare for one that has none, or NULL. Only one moves at a time.
frl_guest *frl_lobby_choose_mover(const frl_lobby *lobby);
