// An env's own metrics over some stretch of steps, as a chunk carries them.
#pragma once

#include "core/base/limits.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *name;
    double sum;
    int64_t count;
} frl_env_total;

// A view: whoever filled it owns the items and their names.
typedef struct {
    const frl_env_total *items;
    int count;
} frl_env_totals;

#define FRL_SUCCESS_METRIC "charts/success_rate"

// Short UTF-8 without control characters, which cannot pass for one of the learner's: FRL_SUCCESS_METRIC, or
// something after "reward/", "termination/" or "info/".
bool frl_env_metric_name_is_sound(const char *name);
