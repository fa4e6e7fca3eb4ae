#include "client/cli/env_report.h"

#include "client/cli/display/format.h"
#include "client/cli/job_report.h"
#include "client/cli/output.h"
#include "core/policy/layout.h"
#include "core/policy/layout_images.h"
#include "proto/messages.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

static json_t *metrics_to_json(const frl_env_tally *metrics) {
    json_t *json = json_object();
    for (int64_t i = 0; i < metrics->count; i++)
        json_object_set_new(json, metrics->rows[i].name, frl_json_number(frl_env_tally_mean(metrics, i)));
    return json;
}

json_t *frl_scores_to_json(const frl_evaluation *evaluation) {
    json_t *json = frl_evaluation_to_json(evaluation);
    json_object_set_new(json, "eval_metrics", metrics_to_json(&evaluation->env_metrics));
    return json;
}

// False if the daemon gave none for these actions.
static bool find_baseline(const Fastrl__V1__CheckResponse *checked, const char *actions,
                          frl_evaluation *found) {
    for (size_t i = 0; i < checked->n_baselines; i++)
        if (strcmp(checked->baselines[i]->actions, actions) == 0 && checked->baselines[i]->evaluation) {
            frl_evaluation_from_message(checked->baselines[i]->evaluation, found);
            return true;
        }
    return false;
}

static json_t *baseline_to_json(const frl_evaluation *e) {
    return json_pack("{s:i, s:i, s:o, s:o, s:o, s:o}", "episodes", e->episodes, "capped_episodes",
                     e->capped_episodes,                             //
                     "return_mean", frl_json_number(e->return_mean), //
                     "return_std", frl_json_number(e->return_std),   //
                     "length_mean", frl_json_number(e->length_mean), //
                     "metrics", metrics_to_json(&e->env_metrics));
}

json_t *frl_baselines_to_json(const Fastrl__V1__CheckResponse *checked) {
    frl_evaluation zero;
    frl_evaluation random;
    if (!find_baseline(checked, "zero", &zero) || !find_baseline(checked, "random", &random))
        return json_null();
    return json_pack("{s:o, s:o}", "zero", baseline_to_json(&zero), "random", baseline_to_json(&random));
}

static void add_span(frl_table *table, int first, int size, const char *name, const char *remark) {
    char span[32];
    snprintf(span, sizeof span, size == 1 ? "%d" : "%d-%d", first, first + size - 1);
    FRL_TABLE_ROW(table, "#", span, name, remark);
}

static void add_part(frl_table *table, int first, const frl_observation_part *part) {
    const char *name = part->name[0] ? part->name : "(all)";
    if (part->image.frames) {
        FRL_TABLE_ROW(table, "#", "image", name, frl_describe_image(part->image).text);
        return;
    }
    char kind[96];
    char remark[128];
    if (part->count)
        snprintf(kind, sizeof kind, "%d one-hot, of %d choices from %d", part->size, part->count,
                 part->start);
    else
        snprintf(kind, sizeof kind, "%d number%s", part->size, part->size == 1 ? "" : "s");
    snprintf(remark, sizeof remark, "%s%s", kind, part->critic_only ? ", for critics only" : "");
    add_span(table, first, frl_part_encoded_size(part), name, remark);
}

static bool print_observation(const frl_spaces *spaces, int frames, frl_error *error) {
    const frl_layout *layout = &spaces->layout;
    frl_table table = {.alignments = "lrll"};
    FRL_TABLE_ROW(&table, "#", "index", frames > 1 ? "observation, in each frame" : "observation", "");
    int first = 0;
    for (int i = 0; i < layout->part_count; first += frl_part_encoded_size(&layout->parts[i++]))
        add_part(&table, first, &layout->parts[i]);
    if (spaces->mask_size)
        add_span(&table, first, spaces->mask_size, "(action mask)", "");
    putchar('\n');
    return frl_output_table(&table, error);
}

static bool print_actions(const frl_spaces *spaces, frl_error *error) {
    frl_table table = {.alignments = "lrll"};
    FRL_TABLE_ROW(&table, "#", "index", "action", "");
    char names[FRL_MAX_ACTION_NAMES_BYTES];
    memcpy(names, spaces->layout.action_names, sizeof names);
    char *rest = names;
    for (int i = 0; i < spaces->action.size; i++) {
        char range[64] = "";
        if (spaces->action.kind == FRL_ACTION_BOX)
            snprintf(range, sizeof range, "%g to %g", spaces->action.low[i], spaces->action.high[i]);
        add_span(&table, i, 1, strsep(&rest, "\n"), range);
    }
    putchar('\n');
    return frl_output_table(&table, error);
}

bool frl_print_layout(const frl_spaces *spaces, int frames, frl_error *error) {
    return (!spaces->layout.part_count || print_observation(spaces, frames, error)) &&
           (!spaces->layout.action_names[0] || print_actions(spaces, error));
}

static void add_pair(frl_table *table, const char *label, double zero, double random) {
    FRL_TABLE_ROW(table, "#", label, frl_format_value(zero).text, frl_format_value(random).text);
}

static void add_counts(frl_table *table, const char *label, int zero, int random) {
    FRL_TABLE_ROW(table, "#", label, frl_format_count(zero).text, frl_format_count(random).text);
}

// Both are in the order of their names, and either may lack one.
static void add_metric_pairs(frl_table *table, const frl_env_tally *zero, const frl_env_tally *random) {
    for (int64_t z = 0, r = 0; z < zero->count || r < random->count;) {
        int order = z == zero->count     ? 1
                    : r == random->count ? -1
                                         : strcmp(zero->rows[z].name, random->rows[r].name);
        add_pair(table, order <= 0 ? zero->rows[z].name : random->rows[r].name,
                 order <= 0 ? frl_env_tally_mean(zero, z) : NAN,
                 order >= 0 ? frl_env_tally_mean(random, r) : NAN);
        z += order <= 0;
        r += order >= 0;
    }
}

bool frl_print_baselines(const Fastrl__V1__CheckResponse *checked, frl_error *error) {
    frl_evaluation zero;
    frl_evaluation random;
    if (!find_baseline(checked, "zero", &zero) || !find_baseline(checked, "random", &random))
        return true;
    frl_table table = {.alignments = "llrr"};
    FRL_TABLE_ROW(&table, "#", "with no policy", "zero actions", "random actions");
    add_pair(&table, "return", zero.return_mean, random.return_mean);
    add_pair(&table, "episode length", zero.length_mean, random.length_mean);
    add_counts(&table, "episodes", zero.episodes, random.episodes);
    if (zero.capped_episodes || random.capped_episodes)
        add_counts(&table, "of them cut short", zero.capped_episodes, random.capped_episodes);
    add_metric_pairs(&table, &zero.env_metrics, &random.env_metrics);
    putchar('\n');
    return frl_output_table(&table, error);
}
