// A run's settings, metrics and log, from the daemon or from a run directory. `run` is a job id if it is all
// digits.
#pragma once

#include "client/cli/cli.h"
#include "client/cli/display/chart.h"
#include "core/format/metrics_csv.h"

#define FRL_RETURN_METRIC "charts/episodic_return"
#define FRL_EVALUATION_METRIC "eval/episodic_return"

bool frl_is_job_id(const char *run);

// Visits the daemon's jobs, oldest first. The visitor must make no request.
bool frl_visit_jobs(frl_cli *cli, bool (*visit)(void *context, const Fastrl__V1__Job *job, frl_error *error),
                    void *context, frl_error *error);

// If the command's operand is a job's name, puts that job's id in its place.
bool frl_resolve_job_name(frl_cli *cli, bool or_directory, frl_error *error);

bool frl_read_settings(frl_cli *cli, const char *run, frl_settings *settings, frl_error *error);

typedef struct {
    const char *const *names; // with none, every metric
    int name_count;
    void *context;
    bool (*visit)(void *context, const frl_metric *metric, frl_error *error);
    bool optional; // a name with no point is no failure
} frl_metrics_query;

// Visits the points in the order they were written. Fails with FRL_NOT_FOUND, saying what there is, if the
// run has no point of some name.
bool frl_read_metrics(frl_cli *cli, const char *run, const frl_metrics_query *query, frl_error *error);

// The curve must start zeroed, and has a point if this succeeds.
bool frl_read_curve(frl_cli *cli, const char *run, const char *name, frl_curve *curve, frl_error *error);

// The same for the return in training, or where there is none, as offline, in evaluation. Gives its name.
const char *frl_read_learning_curve(frl_cli *cli, const char *run, frl_curve *curve, frl_error *error);

// Appends the curve's title and chart, for standard output.
void frl_write_chart(const frl_cli *cli, const char *name, const frl_curve *curve, frl_buffer *out);

bool frl_read_log(frl_cli *cli, const char *run, frl_buffer *text, frl_error *error);
