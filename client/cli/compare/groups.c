// Sorts runs into groups and tasks, decides which of them count, and works out each group's figures.
#include "client/cli/compare/comparison.h"
#include "client/cli/records.h"

#include <math.h>
#include <stdlib.h>

#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

const char *frl_comparison_keep(frl_comparison *comparison, const char *text) {
    size_t size = strlen(text) + 1;
    char *copy = FRL_NEW(&comparison->arena, char, size);
    return copy ? memcpy(copy, text, size) : "";
}

static int order_of_tasks(const frl_compared_run *a, const frl_compared_run *b) {
    int order = strcmp(a->env, b->env);
    order = order ? order : ORDER(a->offline, b->offline);
    return order ? order : ORDER(a->budget, b->budget);
}

static int order_of_runs(const void *first, const void *second) {
    const frl_compared_run *a = *(frl_compared_run *const *)first;
    const frl_compared_run *b = *(frl_compared_run *const *)second;
    int order = a->settings && b->settings ? order_of_tasks(a, b) : !a->settings - !b->settings;
    order = order || !a->settings ? order : strcmp(a->key, b->key);
    order = order ? order : ORDER(a->seed, b->seed);
    return order ? order : ORDER(a->order, b->order);
}

static int order_of_groups(const void *first, const void *second) {
    const frl_group *a = first;
    const frl_group *b = second;
    int order = ORDER(b->score.count > 0, a->score.count > 0);
    order = order ? order : ORDER(b->score.mean, a->score.mean);
    return order ? order : ORDER(a->runs, b->runs);
}

// Gives a run that succeeded its value, or the reason why it has none. `counted` is the last one that did.
static bool judge(frl_compared_run *run, const frl_compared_run *counted, const char *metric,
                  frl_series_kind kind) {
    const frl_series *series = &run->series[kind];
    char *reason = run->outcome.reason;
    const size_t size = sizeof run->outcome.reason;
    if (series->point_count == 0)
        snprintf(reason, size, "it has no point of %s", metric);
    else if (frl_is_evaluation_metric(metric) && series->last_step < (double)run->outcome.steps)
        snprintf(reason, size, "its metrics lack the last evaluation; copy them again");
    else if (!isfinite(series->final))
        snprintf(reason, size, "its final %s is not finite", metric);
    else if (counted && counted->seed == run->seed)
        snprintf(reason, size, "it repeats the settings and the seed of %s%s",
                 counted->on_daemon ? "job " : "", counted->source);
    else
        run->value = series->final;
    return !isnan(run->value);
}

static void score_group(frl_group *group, const char *metric, frl_series_kind kind, double *values) {
    const frl_compared_run *counted = NULL;
    int count = 0;
    for (int i = 0; i < group->run_count; i++) {
        frl_compared_run *run = group->runs[i];
        if (frl_outcome_is(&run->outcome, "succeeded") && judge(run, counted, metric, kind)) {
            values[count++] = run->value;
            counted = run;
        }
    }
    group->score = frl_estimate_from(values, count);
}

// The curve lies only where every counted seed has one, so that it never jumps because a seed joins it.
static void trace_group(frl_group *group, frl_series_kind kind, double *values, frl_frame *frame) {
    for (int at = 0; at <= FRL_CURVE_INTERVALS && group->score.count > 0; at++) {
        int count = 0;
        double total_steps = 1;
        for (int i = 0; i < group->run_count; i++) {
            const frl_compared_run *run = group->runs[i];
            if (!isnan(run->value) && isfinite(run->series[kind].curve[at])) {
                values[count++] = run->series[kind].curve[at];
                total_steps = fmax(total_steps, (double)run->outcome.total_steps);
            }
        }
        if (count < group->score.count)
            continue;
        frl_estimate estimate = frl_estimate_from(values, count);
        group->curve[group->curve_length++] = (frl_band_point){total_steps * at / FRL_CURVE_INTERVALS,
                                                               estimate.mean, estimate.low, estimate.high};
        *frame = (frl_frame){fmax(frame->last_step, total_steps), fmin(frame->least, estimate.least),
                             fmax(frame->greatest, estimate.greatest)};
    }
}

// All groups of a task are scored by one metric, or their figures could not be compared.
static void measure_task(frl_task *task, frl_compared_run **runs, int count, const char *metric,
                         double *values) {
    bool evaluated_once = false;
    for (int i = 0; i < count && !metric && !task->offline; i++) {
        task->fell_back |= frl_outcome_is(&runs[i]->outcome, "succeeded") && !runs[i]->evaluates;
        evaluated_once |= runs[i]->series[FRL_MAIN_SERIES].point_count == 1;
    }
    frl_series_kind scored = task->fell_back ? FRL_TRAINING_SERIES : FRL_MAIN_SERIES;
    frl_series_kind traced = evaluated_once ? FRL_TRAINING_SERIES : scored;
    const char *names[] = {metric ? metric : FRL_EVALUATION_METRIC, FRL_RETURN_METRIC};
    task->metric = names[scored];
    task->curve_metric = names[traced];

    for (int i = 0; i < task->group_count; i++)
        score_group(&task->groups[i], task->metric, scored, values);
    qsort(task->groups, (size_t)task->group_count, sizeof *task->groups, order_of_groups);
    task->frame = (frl_frame){.least = INFINITY, .greatest = -INFINITY};
    for (int i = 0; i < task->group_count; i++) {
        bool drawn = i < FRL_MAX_DRAWN_SETTINGS;
        trace_group(&task->groups[i], traced, values, drawn ? &task->frame : &(frl_frame){0});
        if (drawn && task->groups[i].curve_length > 1)
            task->drawn_count = i + 1;
    }
}

// Takes the runs from `runs` on that belong to the first one's task, and returns how many they are.
static int fill_task(frl_task *task, frl_compared_run **runs, int available) {
    int count = 0;
    for (; count < available && runs[count]->settings && order_of_tasks(runs[0], runs[count]) == 0; count++) {
        if (count == 0 || strcmp(runs[count - 1]->key, runs[count]->key) != 0)
            task->groups[task->group_count++].runs = runs + count;
        task->groups[task->group_count - 1].run_count++;
    }
    return count;
}

bool frl_comparison_group(frl_comparison *comparison, const char *metric, frl_error *error) {
    frl_compared_run **runs = comparison->runs;
    int count = comparison->run_count;
    if (count == 0)
        return frl_fail(error, FRL_NOT_FOUND, "there is no run in the folders that were given");
    qsort(runs, (size_t)count, sizeof *runs, order_of_runs); // NOLINT(bugprone-sizeof-expression)
    if (!runs[0]->settings)
        return frl_fail(error, FRL_BAD_INPUT, "cannot read %s: %s", runs[0]->source, runs[0]->outcome.reason);
    comparison->tasks = FRL_NEW(&comparison->arena, frl_task, count);
    frl_group *groups = FRL_NEW(&comparison->arena, frl_group, count);
    double *values = FRL_NEW(&comparison->arena, double, count);
    for (int at = 0; !comparison->arena.failed && at < count && runs[at]->settings;) {
        frl_task *task = &comparison->tasks[comparison->task_count++];
        *task = (frl_task){runs[at]->env, runs[at]->budget, runs[at]->offline, .groups = groups};
        int taken = fill_task(task, runs + at, count - at);
        measure_task(task, runs + at, taken, metric, values);
        frl_task_label_groups(task, comparison);
        groups += task->group_count;
        at += taken;
    }
    return !comparison->arena.failed || frl_fail(error, FRL_NO_MEMORY, "out of memory for the comparison");
}

frl_axis frl_task_score_axis(const frl_task *task, int wanted_intervals) {
    frl_estimate all = task->groups[0].score;
    for (int i = 1; i < task->group_count; i++) {
        const frl_estimate *score = &task->groups[i].score;
        all.least = fmin(all.least, score->least);
        all.greatest = fmax(all.greatest, score->greatest);
        all.low = fmin(all.low, score->low);
        all.high = fmax(all.high, score->high);
    }
    double room = all.greatest - all.least;
    return frl_axis_over(fmax(fmin(all.low, all.least), all.least - room),
                         fmin(fmax(all.high, all.greatest), all.greatest + room), wanted_intervals);
}

void frl_comparison_free(frl_comparison *comparison) {
    for (int i = 0; i < comparison->run_count; i++)
        json_decref(comparison->runs[i]->settings);
    for (int i = 0; i < comparison->task_count; i++)
        for (int j = 0; j < comparison->tasks[i].group_count; j++)
            json_decref(comparison->tasks[i].groups[j].differences);
    frl_arena_free(&comparison->arena);
}
