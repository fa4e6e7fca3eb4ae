// The settings that say which env a job has.
#pragma once

#include "core/env/spec.h"
#include "core/job/settings_table.h"

enum { FRL_TASK_VERSION_BYTES = sizeof((frl_settings *)NULL)->task_version };

extern const frl_setting_type frl_type_env;
extern const frl_setting_type frl_type_kwargs;
extern const frl_setting_type frl_type_path_list; // kept apart by colons

// A key that begins so sets one value inside env_kwargs: env_kwargs.terrain.slope.
#define FRL_KWARG_PREFIX "env_kwargs."
bool frl_env_kwargs_set_one(char kwargs[FRL_MAX_ENV_KWARGS_BYTES], frl_yaml_item item, frl_error *error);

// From a YAML mapping on a command line to the form of frl_settings. `flag` stands for it in messages.
bool frl_env_kwargs_parse(const char *flag, const char *text, char kwargs[FRL_MAX_ENV_KWARGS_BYTES],
                          frl_error *error);

// In any order of keys.
bool frl_env_kwargs_equal(const char *first, const char *second);

// Makes a job that comes over TCP fit to come: it runs no code on the daemon's machine. Fails for one that
// asks to.
bool frl_settings_confine(frl_settings *settings, frl_error *error);

// Among a job.yaml's versions: the settings' task_version, and the `env` that it is of.
#define FRL_TASK_VERSION_KEY "task"
#define FRL_TASK_FILE_KEY "task_file"
bool frl_task_version_of(const frl_buffer *bundle, char version[FRL_TASK_VERSION_BYTES], frl_error *error);

// Where the path of a task file or a plug-in begins in its id. NULL for other envs.
const char *frl_env_path(const char *id);

typedef struct {
    char text[FRL_MAX_NAME_BYTES];
} frl_env_name;

// The id without folders, which is the same on every machine: "walk.yaml", "plugin:libsim.so". Policies
// record it, and remote actors are matched by it.
frl_env_name frl_env_name_of(const char *id);

static inline bool frl_env_same_name(const char *first_id, const char *second_id) {
    return strcmp(frl_env_name_of(first_id).text, frl_env_name_of(second_id).text) == 0;
}
