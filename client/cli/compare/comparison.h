// Runs that share their settings form a group, and groups that share an env and a step budget a task.
#pragma once

#include "client/cli/compare/statistics.h"
#include "client/cli/display/axis.h"
#include "client/cli/display/chart.h"
#include "client/cli/outcome.h"
#include "client/cli/output.h"

enum { FRL_CURVE_INTERVALS = 100 }; // a curve has a point at each hundredth of its run

#define FRL_UNREADABLE "unreadable" // the state of a run whose files are damaged

// One metric of one run.
typedef struct {
    int64_t point_count;
    double last_step;
    double final;                          // the last evaluation, or else the mean over the last tenth
    double curve[FRL_CURVE_INTERVALS + 1]; // NaN before the first point and after the last
} frl_series;

// With --metric, the first is that metric and the second stays empty.
typedef enum { FRL_MAIN_SERIES, FRL_TRAINING_SERIES, FRL_SERIES_COUNT } frl_series_kind;

typedef struct {
    const char *source; // a job id or a directory
    const char *name;   // a job's, or NULL
    bool on_daemon;
    int order;        // in which it was given
    json_t *settings; // those that tell groups apart; NULL if they cannot be read
    const char *key;  // the same, as text
    const char *env;
    int64_t budget;
    bool offline; // the budget is in updates
    bool evaluates;
    uint64_t seed;
    frl_outcome outcome; // its reason also says why a run that succeeded is not counted
    frl_series series[FRL_SERIES_COUNT];
    double value; // NaN unless it is counted
} frl_compared_run;

typedef struct {
    frl_compared_run **runs; // by seed
    int run_count;
    json_t *differences; // the settings in its label
    const char *label;
    frl_estimate score;
    frl_band_point curve[FRL_CURVE_INTERVALS + 1];
    int curve_length;
} frl_group;

typedef struct {
    const char *env;
    int64_t budget;
    bool offline;
    frl_group *groups; // highest mean first
    int group_count;
    const char *metric, *curve_metric;
    bool fell_back;  // to the training return, since evaluation was off
    int drawn_count; // the groups up to this one have their curves drawn, if they have any
    frl_frame frame; // holds those curves
} frl_task;

typedef struct {
    frl_compared_run **runs; // those without settings come last, once there are tasks
    int run_count;
    frl_task *tasks;
    int task_count;
    frl_arena arena;
} frl_comparison;

// The steps, in order. Start with the comparison zeroed, and free it however they end.
bool frl_comparison_find_runs(frl_comparison *comparison, frl_cli *cli, frl_error *error);
bool frl_comparison_read_series(frl_comparison *comparison, frl_cli *cli, frl_error *error);
bool frl_comparison_group(frl_comparison *comparison, const char *metric, frl_error *error);
void frl_comparison_free(frl_comparison *comparison);

// A copy that lasts as long as the comparison. If memory has run out it is "", and the arena has failed.
const char *frl_comparison_keep(frl_comparison *comparison, const char *text);

// Sets the differences and the label of each group.
void frl_task_label_groups(frl_task *task, frl_comparison *comparison);

// For the groups' scores. It holds their intervals, but for those that would dwarf the seeds' own spread.
frl_axis frl_task_score_axis(const frl_task *task, int wanted_intervals);

bool frl_is_evaluation_metric(const char *name);

// Texts that the terminal and the picture share. They are not yet safe for either.
void frl_task_write_title(const frl_task *task, frl_buffer *out);
frl_formatted frl_group_seeds(const frl_group *group); // "5", or "4 of 5"

void frl_comparison_write_text(const frl_comparison *comparison, const frl_terminal *terminal,
                               frl_buffer *out);
void frl_comparison_write_svg(const frl_comparison *comparison, frl_buffer *out);
json_t *frl_comparison_to_json(const frl_comparison *comparison);
