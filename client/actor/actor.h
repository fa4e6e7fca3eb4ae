// An actor: steps envs for the daemon's jobs.
#pragma once

#include "core/base/buffer.h"
#include "core/env/env.h"
#include "proto/endpoint.h"

#include <stdatomic.h>

// What a remote actor's session shares with the program around it, signal handlers included.
typedef struct {
    atomic_bool greeted; // the daemon has spoken, so the session may hold slots
    atomic_bool leaving; // set this to hand them over and end the session
    // Called on another thread, never to return, when an env does not come back from work that is no longer
    // wanted. `outcome` is NULL unless the stream has ended.
    void (*stuck)(const frl_error *outcome);
} frl_actor_presence;

typedef struct {
    frl_env_catalog catalog;
    const frl_endpoint *daemon;
    const char *job_id, *env; // the only ones to serve; NULL for any, but for any env that is code
    const char *env_kwargs;   // as in frl_settings, the only ones to serve; NULL for any
    // A child loads its env before it connects. Without a type it has the reason, for the daemon to hear.
    const frl_env_type *loaded;
    const frl_error *load_failure;
    int64_t ticket;               // of a child of the daemon
    frl_actor_presence *presence; // of a remote actor
} frl_actor_config;

// Serves over one connection, until the daemon ends the stream. Envs run on the calling thread. An env's
// failure is the job's, so it goes to the daemon; this fails only if the daemon cannot be reached, refuses
// the actor, is lost or is silent.
bool frl_actor_serve(const frl_actor_config *config, frl_error *error);

// Serves as a remote actor, connecting again and again. It takes over SIGTERM, SIGINT and SIGALRM, and may
// start the program afresh with `argv`. Fails only for a refusal that cannot heal.
bool frl_actor_serve_remotely(frl_actor_config config, char **argv, frl_error *error);

// On standard error. Later lines are indented, and other control characters, as in a daemon's text, become
// '?'.
void frl_actor_say(const char *format, ...) FRL_PRINTF(1);

// Appends a packed fastrl.v1.Description; for a NULL type, one of `error`. False if that holds an error,
// which is also left in `error`.
bool frl_actor_describe(const frl_env_type *type, bool with_baselines, frl_buffer *out, frl_error *error);

// The whole of fastrl-actor, for a program with its own catalog. Returns the exit status.
int frl_actor_main(int argc, char **argv, frl_env_catalog catalog);
