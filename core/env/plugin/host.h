// fastrl's side of a plug-in's env.
#pragma once

#include "core/base/arena.h"
#include "core/env/env.h"
#include "core/env/plugin/plugin.h"

#include <jansson.h>

// A type's `task`.
typedef struct {
    const frl_plugin *plugin;
    const char *kwargs; // a JSON object
} frl_plugin_task;

// An env's `data`.
typedef struct {
    frl_plugin_env shared; // first, so that the plug-in's calls find the rest
    frl_env *env;
    const frl_plugin_task *task;
    frl_error error; // the first mistake or failure of the plug-in's current call
    bool entered;    // `close` is owed
    bool declaring;  // inside `open`

    json_t *kwargs, *asked; // the keys of `asked` are those that the plug-in knows
    bool gave_json;

    int dimensions;
    const char *action_names[FRL_MAX_ACTION_SIZE];
    int counts[FRL_MAX_ACTION_SIZE], starts[FRL_MAX_ACTION_SIZE];
    int metric_count; // above every index that the plug-in has

    // What the plug-in may only read.
    bool *idle;
    float *actions;
    uint64_t *seeds;

    frl_arena arena;
} frl_plugin_host;

// Gives the plug-in its functions, before its `open`.
bool frl_plugin_host_begin(frl_plugin_host *host, frl_error *error);

// After its `open`: checks what it has declared, and completes the env's spaces.
bool frl_plugin_host_finish(frl_plugin_host *host, frl_error *error);

// Whether a call of the plug-in's went well, given what it returned.
bool frl_plugin_host_outcome(frl_plugin_host *host, const char *function, bool returned, frl_error *error);

// Fills in the functions of a type whose `task` is an frl_plugin_task.
void frl_plugin_set_functions(frl_env_type *type);
