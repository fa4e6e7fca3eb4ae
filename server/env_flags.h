// How one of the daemon's own actors is told which env to load.
#pragma once

#include "core/env/spec.h"
#include "core/job/settings.h"
#include "server/child.h"

// As frl_child_spawn, with the env's flags after `arguments`. `bundle_path` is only for a task file.
frl_child *frl_child_spawn_for_env(uv_loop_t *loop, const char *program, const char *const *arguments,
                                   const frl_settings *settings, const char *bundle_path,
                                   frl_child_handlers handlers, frl_error *error);

// That an actor has to load the job's env and open it once.
static inline double frl_load_seconds(const frl_settings *settings) {
    bool built_in = frl_env_kind_of(settings->env) == FRL_ENV_BUILT_IN;
    return FRL_MAX(settings->actor_timeout_seconds,
                   built_in ? FRL_MIN_DESCRIBE_SECONDS : FRL_MIN_LOAD_SECONDS);
}
