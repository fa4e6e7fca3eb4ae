#include "core/env/metrics.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct frl_env_metrics {
    int slots, count;
    double *running; // [metric][slot], so that unused metrics touch no memory; NaN for no value yet
    struct {
        frl_metric_kind kind;
        frl_env_total total;
        char name[FRL_MAX_ENV_METRIC_NAME_BYTES];
    } rows[FRL_MAX_ENV_METRICS];
    frl_env_total taken[FRL_MAX_ENV_METRICS];
};

frl_env_metrics *frl_env_metrics_create(int slots) {
    frl_env_metrics *metrics = malloc(sizeof *metrics + sizeof(double) * FRL_MAX_ENV_METRICS * slots);
    if (metrics) {
        metrics->slots = slots;
        metrics->count = 0;
        metrics->running = (double *)(metrics + 1);
    }
    return metrics;
}

void frl_env_metrics_destroy(frl_env_metrics *metrics) {
    free(metrics);
}

static double *running(const frl_env_metrics *metrics, int metric, int slot) {
    return metrics->running + (size_t)metric * metrics->slots + slot;
}

static void forget(frl_env_metrics *metrics, int metric, int slot) {
    *running(metrics, metric, slot) = metrics->rows[metric].kind == FRL_EPISODE_SUM ? 0 : NAN;
}

static void count_value(frl_env_total *total, double value) {
    if (!isfinite(total->sum + value))
        return;
    total->sum += value;
    total->count++;
}

int frl_env_metric(frl_env_metrics *metrics, const char *name, frl_metric_kind kind) {
    for (int metric = 0; metric < metrics->count; metric++)
        if (strcmp(metrics->rows[metric].name, name) == 0)
            return metric;
    if (metrics->count == FRL_MAX_ENV_METRICS || !frl_env_metric_name_is_sound(name))
        return -1;

    int added = metrics->count++;
    metrics->rows[added].kind = kind;
    memcpy(metrics->rows[added].name, name, strlen(name) + 1);
    metrics->rows[added].total = (frl_env_total){.name = metrics->rows[added].name};
    for (int slot = 0; slot < metrics->slots; slot++)
        forget(metrics, added, slot);
    return added;
}

void frl_env_report(frl_env_metrics *metrics, int slot, int metric, double value) {
    if (metric < 0 || !isfinite(value))
        return;
    switch (metrics->rows[metric].kind) {
    case FRL_EACH_REPORT: count_value(&metrics->rows[metric].total, value); break;
    case FRL_EPISODE_SUM: *running(metrics, metric, slot) += value; break;
    case FRL_EPISODE_LAST: *running(metrics, metric, slot) = value; break;
    }
}

void frl_env_metrics_begin_episode(frl_env_metrics *metrics, int slot) {
    for (int metric = 0; metric < metrics->count; metric++)
        forget(metrics, metric, slot);
}

void frl_env_metrics_end_episode(frl_env_metrics *metrics, int slot) {
    for (int metric = 0; metric < metrics->count; metric++)
        count_value(&metrics->rows[metric].total, *running(metrics, metric, slot));
}

frl_env_totals frl_env_metrics_take(frl_env_metrics *metrics) {
    frl_env_totals totals = {.items = metrics->taken};
    for (int metric = 0; metric < metrics->count; metric++) {
        frl_env_total *total = &metrics->rows[metric].total;
        if (total->count)
            metrics->taken[totals.count++] = *total;
        *total = (frl_env_total){.name = total->name};
    }
    return totals;
}

int frl_env_metrics_count(const frl_env_metrics *metrics) {
    return metrics->count;
}

void frl_env_metrics_save(const frl_env_metrics *metrics, int slot, int count, void *doubles) {
    for (int metric = 0; metric < count; metric++)
        memcpy((char *)doubles + metric * sizeof(double), running(metrics, metric, slot), sizeof(double));
}

void frl_env_metrics_restore(frl_env_metrics *metrics, int slot, int count, const void *doubles) {
    for (int metric = 0; metric < count; metric++)
        memcpy(running(metrics, metric, slot), (const char *)doubles + metric * sizeof(double),
               sizeof(double));
}
