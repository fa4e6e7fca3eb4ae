#include "client/cli/outcome.h"

#include "client/cli/job_report.h"
#include "core/base/file.h"
#include "core/job/run_dir.h"

#include <math.h>
#include <stdio.h>

enum { RESULT_FORMAT_VERSION = 1 };

#define SET_TEXT(field, text) snprintf(field, sizeof(field), "%s", (text) ? (text) : "")

frl_outcome frl_outcome_in_state(const char *state, const char *reason) {
    frl_outcome outcome = {.eval_return_mean = NAN};
    snprintf(outcome.state, sizeof outcome.state, "%s", state);
    SET_TEXT(outcome.reason, reason);
    return outcome;
}

static void take_error(frl_outcome *outcome, const json_t *error) {
    const char *kind = json_string_value(json_object_get(error, "kind"));
    const char *message = json_string_value(json_object_get(error, "message"));
    SET_TEXT(outcome->error_kind, kind);
    SET_TEXT(outcome->reason, message);
}

frl_outcome frl_outcome_of_failure(const frl_error *failure) {
    frl_outcome outcome = frl_outcome_in_state("failed", "");
    json_t *error = frl_json_error(failure);
    take_error(&outcome, error);
    json_decref(error);
    return outcome;
}

frl_outcome frl_outcome_of_job(const Fastrl__V1__Job *job) {
    frl_outcome outcome = frl_outcome_in_state(frl_job_state_name(job), job->note);
    if (frl_outcome_is(&outcome, "failed")) {
        frl_error failure = frl_job_failure(job);
        outcome = frl_outcome_of_failure(&failure);
    }
    outcome.steps = job->steps;
    outcome.total_steps = job->total_steps;
    if (job->evaluation)
        outcome.eval_return_mean = job->evaluation->return_mean;
    return outcome;
}

static bool take_result(const char *path, json_t *result, frl_outcome *outcome, frl_error *error) {
    json_int_t version = json_integer_value(json_object_get(result, "format_version"));
    if (version > RESULT_FORMAT_VERSION)
        return frl_fail(error, FRL_BAD_INPUT, "%s is of a later format; upgrade fastrl", path);
    const char *state = NULL;
    json_int_t steps = 0;
    json_int_t total_steps = 0;
    if (version < 1 || json_unpack(result, "{s:s, s:I, s:I}", "state", &state, "steps", &steps, "total_steps",
                                   &total_steps) != 0)
        return frl_fail(error, FRL_BAD_INPUT, "%s is damaged; remove it, and resume the run", path);

    *outcome = frl_outcome_in_state(state, json_string_value(json_object_get(result, "note")));
    outcome->steps = steps;
    outcome->total_steps = total_steps;
    if (frl_outcome_is(outcome, "failed"))
        take_error(outcome, json_object_get(result, "error"));
    const json_t *score = json_object_get(json_object_get(result, "evaluation"), "return_mean");
    if (json_is_number(score))
        outcome->eval_return_mean = json_number_value(score);
    return true;
}

bool frl_outcome_of_directory(const char *run_dir, frl_outcome *outcome, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    frl_buffer text = {0};
    *outcome = frl_run_dir_is_held(run_dir)
                   ? frl_outcome_in_state("running", "")
                   : frl_outcome_in_state(FRL_UNFINISHED, "it has not started, or was killed");
    bool read = frl_path_join(path, sizeof path, run_dir, FRL_RUN_RESULT_FILE, error) &&
                frl_file_read(path, FRL_MAX_JOB_FILE_BYTES, &text, error);
    json_t *result = read ? json_loadb(text.data, text.size, 0, NULL) : NULL;
    bool known = read ? take_result(path, result, outcome, error) : error->code == FRL_NOT_FOUND;
    json_decref(result);
    frl_buffer_free(&text);
    return known;
}
