// A policy that the user named, and the env to run it on.
#pragma once

#include "client/cli/cli.h"
#include "core/env/env.h"
#include "core/job/env_settings.h"
#include "core/policy/atari_json.h"
#include "core/policy/policy.h"

// `path` is a policy file, or a run directory for its last policy. `command` is for messages.
frl_policy *frl_cli_load_policy(const char *path, const char *command, frl_error *error);

// Points into itself, so it is filled in place.
typedef struct {
    frl_env_spec spec;
    frl_atari_text atari;  // always the policy's
    frl_settings settings; // of which env, env_kwargs, python, python_path and working_dir count
    frl_env_name name;
    frl_buffer bundle;
} frl_policy_env_source;

// The env is --env; else that of the run directory that the policy lies in; else the policy's own, if that
// names no file or module. --env-kwargs replaces the run's. `cli->operand` is the policy's path. Free the
// source whether or not this succeeds.
bool frl_cli_find_policy_env(const frl_cli *cli, const frl_policy *policy, frl_policy_env_source *source,
                             frl_error *error);
void frl_policy_env_source_free(frl_policy_env_source *source);

typedef struct {
    const frl_env_type *type;
    int output; // standard output, which is set aside
} frl_cli_env;

// For a Python env this may start the program again. Until the env is unloaded, whatever it prints goes to
// standard error, so that standard output holds only the result.
bool frl_cli_load_env(const frl_cli *cli, const frl_policy_env_source *source, frl_cli_env *env,
                      frl_error *error);
void frl_cli_unload_env(frl_cli_env *env);

// --env and --env-kwargs, for a command's table.
#define FRL_POLICY_ENV_FLAGS                                                                                \
    {"--env", "E", FRL_FLAG_TEXT, FRL_OPTION(env), "the environment; by default the one it was trained on", \
     0,       0},                                                                                           \
    {                                                                                                       \
        "--env-kwargs", "YAML", FRL_FLAG_TEXT, FRL_OPTION(env_kwargs),                                      \
            "the env's arguments, such as '{size: 4}'; by default the run's", 0, 0                          \
    }
