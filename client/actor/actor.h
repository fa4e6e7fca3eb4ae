// An actor: steps envs for one of the daemon's jobs.
#pragma once

#include "core/base/buffer.h"
#include "core/env/env.h"
#include "proto/address.h"

typedef struct {
    frl_env_catalog catalog;
    const frl_address *address;
    const char *job_id;
    int64_t ticket;
} frl_actor_config;

// Serves until the daemon dismisses it. Envs run on the calling thread. An env's failure is the job's, so it
// goes to the daemon; this fails only if the daemon cannot be reached, refuses the actor, is lost or is
// silent.
bool frl_actor_serve(const frl_actor_config *config, frl_error *error);

// Appends a packed fastrl.v1.Description. False if that holds an error, which is also left in `error`.
bool frl_actor_describe(frl_env_catalog catalog, const char *env_id, frl_buffer *out, frl_error *error);

// The whole of fastrl-actor, for a program with its own catalog. Returns the exit status.
int frl_actor_main(int argc, char **argv, frl_env_catalog catalog);
