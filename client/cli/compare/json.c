#include "client/cli/compare/comparison.h"

#include <math.h>

static json_t *run_to_json(const frl_compared_run *run) {
    const frl_outcome *outcome = &run->outcome;
    bool counted = !isnan(run->value);
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:b, s:o, s:o}",                                //
                     "id", frl_json_text(run->on_daemon ? run->source : ""),                    //
                     "name", frl_json_text(run->name ? run->name : ""),                         //
                     "run_dir", frl_json_text(run->on_daemon ? "" : run->source),               //
                     "seed", run->settings ? json_integer((json_int_t)run->seed) : json_null(), //
                     "state", frl_json_text(outcome->state),                                    //
                     "counted", counted,                                                        //
                     "value", frl_json_number(run->value),                                      //
                     "reason", frl_json_text(counted ? "" : outcome->reason));
}

static json_t *curve_to_json(const frl_group *group) {
    json_t *steps = json_array();
    json_t *means = json_array();
    json_t *lows = json_array();
    json_t *highs = json_array();
    for (int i = 0; i < group->curve_length; i++) {
        json_array_append_new(steps, frl_json_number(group->curve[i].step));
        json_array_append_new(means, frl_json_number(group->curve[i].value));
        json_array_append_new(lows, frl_json_number(group->curve[i].low));
        json_array_append_new(highs, frl_json_number(group->curve[i].high));
    }
    return json_pack("{s:o, s:o, s:o, s:o}", "steps", steps, "mean", means, "low", lows, "high", highs);
}

static json_t *group_to_json(const frl_group *group) {
    const frl_estimate *score = &group->score;
    json_t *runs = json_array();
    for (int i = 0; i < group->run_count; i++)
        json_array_append_new(runs, run_to_json(group->runs[i]));
    return json_pack("{s:o, s:O, s:O, s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", //
                     "label", frl_json_text(group->label),                      //
                     "differences", group->differences,                         //
                     "settings", group->runs[0]->settings,                      //
                     "seeds", score->count,                                     //
                     "mean", frl_json_number(score->mean),                      //
                     "iqm", frl_json_number(score->interquartile_mean),         //
                     "std", frl_json_number(score->deviation),                  //
                     "low", frl_json_number(score->low),                        //
                     "high", frl_json_number(score->high),                      //
                     "curve", curve_to_json(group),                             //
                     "runs", runs);
}

static json_t *task_to_json(const frl_task *task) {
    json_t *groups = json_array();
    for (int i = 0; i < task->group_count; i++)
        json_array_append_new(groups, group_to_json(&task->groups[i]));
    return json_pack("{s:o, s:I, s:b, s:o, s:o, s:o}", "env", frl_json_text(task->env), "steps",
                     (json_int_t)task->budget, "offline", task->offline, "metric",
                     frl_json_text(task->metric), "curve_metric", frl_json_text(task->curve_metric), "groups",
                     groups);
}

json_t *frl_comparison_to_json(const frl_comparison *comparison) {
    json_t *tasks = json_array();
    json_t *unreadable = json_array();
    for (int i = 0; i < comparison->task_count; i++)
        json_array_append_new(tasks, task_to_json(&comparison->tasks[i]));
    for (int i = 0; i < comparison->run_count; i++)
        if (!comparison->runs[i]->settings)
            json_array_append_new(unreadable, run_to_json(comparison->runs[i]));
    return json_pack("{s:{s:s, s:f}, s:o, s:o}", "interval", "method", "student_t", "confidence", 0.95,
                     "tasks", tasks, "ungrouped", unreadable);
}
