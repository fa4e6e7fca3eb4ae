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

bool frl_env_total_is_sound(frl_env_total total);

// Totals added up, in the order of their names. Plain data, which checkpoints store as it lies; start it
// zeroed.
typedef struct {
    int64_t count;
    struct frl_env_tally_row {
        char name[FRL_MAX_ENV_METRIC_NAME_BYTES];
        double sum;
        int64_t count; // 0 once it has been reported
    } rows[FRL_MAX_ENV_METRICS];
} frl_env_tally;

// For sound totals. New names are left out once it is full, and so is a total that would overflow.
void frl_env_tally_add(frl_env_tally *tally, frl_env_totals totals);
bool frl_env_tally_is_sound(const frl_env_tally *tally);

static inline double frl_env_tally_mean(const frl_env_tally *tally, int64_t row) {
    return tally->rows[row].sum / (double)tally->rows[row].count;
}
