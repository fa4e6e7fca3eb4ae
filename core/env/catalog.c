#include "core/base/suggest.h"
#include "core/env/builtin.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

frl_env_catalog frl_builtin_envs(void) {
    static const frl_env_type *const types[] = {
        &frl_acrobot,
        &frl_cartpole,
        &frl_mountain_car,
        &frl_mountain_car_continuous,
        &frl_pendulum,
        &frl_ant,
        &frl_half_cheetah,
        &frl_hopper,
        &frl_humanoid,
        &frl_humanoid_standup,
        &frl_inverted_double_pendulum,
        &frl_inverted_pendulum,
        &frl_pusher,
        &frl_reacher,
        &frl_swimmer,
        &frl_walker2d,
    };
    return (frl_env_catalog){.types = types, .count = FRL_COUNT(types)};
}

// The length of an id without its "-v5".
static size_t task_length(const char *id) {
    const char *dash = strrchr(id, '-');
    bool versioned = dash && dash[1] == 'v' && dash[2] && !dash[2 + strspn(dash + 2, "0123456789")];
    return versioned ? (size_t)(dash - id) : strlen(id);
}

static void explain_version(const char *id, const char *known, frl_error *error) {
    size_t length = task_length(known);
    bool older = id[length] && known[length] &&
                 strtol(id + length + 2, NULL, 10) < strtol(known + length + 2, NULL, 10);
    if (!older)
        frl_error_set(error, FRL_BAD_INPUT,
                      "unknown env \"%.200s\"; the built-in version of this task is \"%s\"", id, known);
    else
        frl_error_set(
            error, FRL_BAD_INPUT,
            "unknown env \"%.100s\"; the built-in version of this task is \"%s\". The older one would be "
            "\"gym:%.*s%.20s\", run by Gymnasium",
            id, known, (int)length, known, id + length);
}

static void explain_unknown(frl_env_catalog catalog, const char *id, frl_error *error) {
    frl_suggestion suggestion = {.typed = id};
    size_t length = task_length(id);
    for (size_t i = 0; i < catalog.count; i++) {
        const char *known = catalog.types[i]->id;
        bool same_task = task_length(known) == length && strncasecmp(known, id, length) == 0;
        if (same_task && strcasecmp(known, id) != 0) {
            explain_version(id, known, error);
            return;
        }
        frl_suggest(&suggestion, known);
    }
    if (suggestion.best)
        frl_error_set(error, FRL_BAD_INPUT, "unknown env \"%.200s\"; did you mean \"%s\"?", id,
                      suggestion.best);
    else
        frl_error_set(error, FRL_BAD_INPUT,
                      "unknown env \"%.200s\"; `fastrl-client envs` lists the built-in ones, and others are "
                      "gym:ID, python:MODULE:CALLABLE, plugin:LIB.so or TASK.yaml",
                      id);
}

const frl_env_type *frl_env_find(frl_env_catalog catalog, const char *id, frl_error *error) {
    for (size_t i = 0; i < catalog.count; i++)
        if (strcmp(catalog.types[i]->id, id) == 0)
            return catalog.types[i];
    explain_unknown(catalog, id, error);
    return NULL;
}
