// Whether a remote actor's env is the one that a job was planned for.
#pragma once

#include "proto/messages.h"
#include "server/job_plan.h"

// Fails with FRL_BAD_INPUT, saying what differs.
bool frl_actor_fits(const frl_job_plan *plan, const Fastrl__V1__Description *description, frl_error *error);
