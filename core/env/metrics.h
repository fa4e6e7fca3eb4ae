// An env's own numbers, such as reward terms, on their way to the job's metrics. The env names and reports
// them. Whoever drives it says where episodes begin and end, and takes the totals.
#pragma once

#include "core/replay/env_totals.h"

#include <stddef.h>

typedef struct frl_env_metrics frl_env_metrics;

// The job's metric is the mean, since its last point, of:
typedef enum {
    FRL_EACH_REPORT,  // all the values reported
    FRL_EPISODE_SUM,  // each episode's sum, which is 0 if it reported nothing
    FRL_EPISODE_LAST, // each episode's last value, over those that reported one
} frl_metric_kind;

// The metric's index, at any time; the same name gives the same one. The name is the whole of the job's, as
// in "reward/forward". -1 past FRL_MAX_ENV_METRICS, or for a name that frl_env_metric_name_is_sound refuses.
int frl_env_metric(frl_env_metrics *metrics, const char *name, frl_metric_kind kind);

// Ignores a metric of -1, and a value that is not finite.
void frl_env_report(frl_env_metrics *metrics, int slot, int metric, double value);

// For whoever drives the env.

frl_env_metrics *frl_env_metrics_create(int slots); // NULL without memory
void frl_env_metrics_destroy(frl_env_metrics *metrics);

void frl_env_metrics_begin_episode(frl_env_metrics *metrics, int slot); // before the env's reset
void frl_env_metrics_end_episode(frl_env_metrics *metrics, int slot);

// What has been counted since the last call. It lasts until the next.
frl_env_totals frl_env_metrics_take(frl_env_metrics *metrics);

// A slot's running values of the first `count` metrics, which must be the same ones in every env of the type.
int frl_env_metrics_count(const frl_env_metrics *metrics);
void frl_env_metrics_save(const frl_env_metrics *metrics, int slot, int count, void *doubles);
void frl_env_metrics_restore(frl_env_metrics *metrics, int slot, int count, const void *doubles);
