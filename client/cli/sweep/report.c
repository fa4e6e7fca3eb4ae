// A sweep's plan and its result.
#include "client/cli/display/format.h"
#include "client/cli/display/terminal.h"
#include "client/cli/output.h"
#include "client/cli/sweep/batch.h"
#include "core/job/settings_output.h"
#include "core/job/sweep_names.h"

static const char *const action_names[] = {
    [FRL_KEEP] = "keep", [FRL_START] = "start", [FRL_RESUME] = "resume"};

void frl_batch_announce(const frl_batch *batch) {
    int counts[FRL_COUNT(action_names)] = {0};
    for (int i = 0; i < batch->count; i++)
        counts[batch->entries[i].action]++;
    frl_print(stderr, "%s: %d job%s; %d to start, %d to resume, %d to keep\n", batch->sweep->name,
              batch->count, batch->count == 1 ? "" : "s", counts[FRL_START], counts[FRL_RESUME],
              counts[FRL_KEEP]);
}

// As they were resolved, or for a key such as `preset`, which resolves to others, as it was written.
static json_t *values_to_json(const frl_sweep_point *point) {
    json_t *settings = frl_settings_to_json(&point->settings);
    json_t *values = json_object();
    for (int i = 0; i < point->values.count; i++) {
        const char *name = frl_sweep_setting_name(point->values.items[i].key);
        char whole[FRL_MAX_NAME_BYTES];
        int length = snprintf(whole, sizeof whole, "%.*s", (int)strcspn(name, "."), name);
        json_t *value = json_object_get(settings, whole);
        if (name[length])
            value = json_object_get(value, name + length + 1);
        json_object_set_new(values, name,
                            value ? json_incref(value) : frl_json_text(point->values.items[i].value->text));
    }
    json_decref(settings);
    return values;
}

static json_t *entry_to_json(const frl_batch *batch, const frl_batch_entry *entry) {
    const frl_outcome *outcome = &entry->outcome;
    bool failed = frl_outcome_is(outcome, "failed");
    json_t *error = failed ? json_pack("{s:o, s:o}", "kind", frl_json_text(outcome->error_kind), "message",
                                       frl_json_text(outcome->reason))
                           : json_null();
    return json_pack("{s:i, s:s, s:I, s:o, s:s, s:o, s:o, s:o, s:o, s:I, s:o, s:o}",    //
                     "index", entry->index,                                             //
                     "name", entry->job->name,                                          //
                     "seed", (json_int_t)entry->job->seed,                              //
                     "values", values_to_json(entry->job->point),                       //
                     "action", action_names[entry->action],                             //
                     "id", frl_json_text(frl_batch_in_folders(batch) ? "" : entry->id), //
                     "state", frl_json_text(outcome->state),                            //
                     "error", error,                                                    //
                     "note", frl_json_text(failed ? "" : outcome->reason),              //
                     "steps", (json_int_t)outcome->steps,                               //
                     "eval_return_mean", frl_json_number(outcome->eval_return_mean),    //
                     "run_dir", frl_json_text(entry->run_dir));
}

static bool print_json(const frl_batch *batch, frl_error *error) {
    json_t *jobs = json_array();
    for (int i = 0; i < batch->count; i++)
        json_array_append_new(jobs, entry_to_json(batch, &batch->entries[i]));
    return frl_output_json(json_pack("{s:s, s:o}", "name", batch->sweep->name, "jobs", jobs), error);
}

// With no heading, so that a script can count the jobs by the lines.
static bool print_plan(const frl_batch *batch, frl_error *error) {
    frl_table table = {.alignments = "rlll"};
    for (const frl_batch_entry *entry = batch->entries; entry < batch->entries + batch->count; entry++) {
        char index[16];
        snprintf(index, sizeof index, "%d", entry->index);
        FRL_TABLE_ROW(&table, index, entry->job->name, entry->outcome.state, action_names[entry->action]);
    }
    return frl_output_table(&table, error);
}

bool frl_batch_print(const frl_batch *batch, frl_error *error) {
    if (batch->cli->options.json)
        return print_json(batch, error);
    if (batch->cli->options.dry_run)
        return print_plan(batch, error);
    bool has_ids = !frl_batch_in_folders(batch);
    frl_table table = {.alignments = "lllr"};
    FRL_TABLE_ROW(&table, has_ids ? "ID" : "N", "NAME", "STATE", "EVAL");
    for (const frl_batch_entry *entry = batch->entries; entry < batch->entries + batch->count; entry++) {
        char index[16];
        snprintf(index, sizeof index, "%d", entry->index);
        FRL_TABLE_ROW(&table, has_ids ? entry->id : index, entry->job->name, entry->outcome.state,
                      frl_format_value(entry->outcome.eval_return_mean).text);
    }
    return frl_output_table(&table, error);
}
