// From a run's metrics to its final value and its curve.
#include "client/cli/compare/comparison.h"
#include "client/cli/records.h"

#include <math.h>

static const double LAST_PART = 0.1; // of the steps, over which a noisy metric's final value is averaged

typedef struct {
    const char *names[FRL_SERIES_COUNT];
    frl_buffer points[FRL_SERIES_COUNT]; // of frl_point
} reading;

bool frl_is_evaluation_metric(const char *name) {
    return strncmp(name, "eval/", strlen("eval/")) == 0;
}

static bool keep_point(void *context, const frl_metric *metric, frl_error *error) {
    reading *r = context;
    frl_buffer *points = &r->points[strcmp(metric->name, r->names[FRL_MAIN_SERIES]) != 0];
    frl_buffer_append(points, &(frl_point){(double)metric->step, metric->value}, sizeof(frl_point));
    return !points->failed ||
           frl_fail(error, FRL_NO_MEMORY, "out of memory for the points of %s", metric->name);
}

static void add_to_mean(double *mean, double *count, double value) {
    ++*count;
    *mean += value / *count - *mean / *count;
}

static void find_final(const frl_point *points, bool evaluation, frl_series *series) {
    series->last_step = points[0].step;
    for (int64_t i = 0; i < series->point_count; i++)
        series->last_step = fmax(series->last_step, points[i].step);
    double after = evaluation ? series->last_step : series->last_step * (1 - LAST_PART);
    double count = 0;
    for (int64_t i = 0; i < series->point_count; i++)
        if (points[i].step > after || points[i].step == series->last_step)
            add_to_mean(&series->final, &count, points[i].value);
}

// Each point joins the nearest hundredth of the run. Straight lines fill those that get none.
static void find_curve(const frl_point *points, double total_steps, frl_series *series) {
    double *curve = series->curve;
    double counts[FRL_CURVE_INTERVALS + 1] = {0};
    for (int64_t i = 0; i < series->point_count; i++) {
        long at =
            lround(fmin(fmax(points[i].step * FRL_CURVE_INTERVALS / total_steps, 0), FRL_CURVE_INTERVALS));
        if (isfinite(points[i].value))
            add_to_mean(&curve[at], &counts[at], points[i].value);
    }
    for (int at = 0, previous = -1; at <= FRL_CURVE_INTERVALS; at++) {
        if (counts[at] == 0) {
            curve[at] = NAN;
            continue;
        }
        for (int between = previous + 1; previous >= 0 && between < at; between++) {
            double along = (double)(between - previous) / (at - previous);
            curve[between] = curve[previous] * (1 - along) + curve[at] * along;
        }
        previous = at;
    }
}

static bool read_run(frl_cli *cli, frl_compared_run *run, const char *metric, bool optional,
                     frl_error *error) {
    reading r = {.names = {metric ? metric : FRL_EVALUATION_METRIC, FRL_RETURN_METRIC}};
    frl_metrics_query query = {r.names, metric ? 1 : FRL_SERIES_COUNT, &r, keep_point, optional};
    bool read = frl_read_metrics(cli, run->source, &query, error);
    for (int kind = 0; kind < FRL_SERIES_COUNT; kind++) {
        const frl_point *points = (const frl_point *)(const void *)r.points[kind].data;
        frl_series *series = &run->series[kind];
        *series = (frl_series){.point_count = read ? (int64_t)(r.points[kind].size / sizeof *points) : 0};
        if (series->point_count > 0)
            find_final(points, frl_is_evaluation_metric(r.names[kind]), series);
        find_curve(points, fmax((double)run->outcome.total_steps, 1), series);
        frl_buffer_free(&r.points[kind]);
    }
    return read;
}

bool frl_comparison_read_series(frl_comparison *comparison, frl_cli *cli, frl_error *error) {
    const char *metric = cli->options.metric;
    frl_compared_run *sound = NULL;
    bool found = false;
    for (int i = 0; i < comparison->run_count; i++) {
        frl_compared_run *run = comparison->runs[i];
        if (!frl_outcome_is(&run->outcome, "succeeded"))
            continue;
        if (read_run(cli, run, metric, true, error))
            sound = run;
        else if (error->code == FRL_UNAVAILABLE || error->code == FRL_NO_MEMORY)
            return false;
        else
            run->outcome = frl_outcome_in_state(FRL_UNREADABLE, error->message);
        found |= run->series[FRL_MAIN_SERIES].point_count > 0;
    }
    // A name that no run has is a slip, and asking one run for it gives the names that there are.
    return !metric || found || !sound || read_run(cli, sound, metric, false, error);
}
