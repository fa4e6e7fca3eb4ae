#include "client/cli/display/format.h"
#include "client/cli/job_report.h"
#include "client/cli/records.h"

#include <math.h>
#include <string.h>

static bool add_row(void *table, const Fastrl__V1__Job *job, frl_error *error) {
    (void)error;
    char steps[2 * sizeof(frl_formatted)];
    snprintf(steps, sizeof steps, "%s/%s", frl_format_compact((double)job->steps).text,
             frl_format_compact((double)job->total_steps).text);
    FRL_TABLE_ROW(table, job->id, frl_job_state_name(job), job->algo, job->env, steps,
                  frl_format_value(job->recent_return).text,
                  frl_format_value(job->evaluation ? job->evaluation->return_mean : NAN).text,
                  frl_format_seconds(job->train_seconds).text, job->name);
    return true;
}

static bool add_object(void *jobs, const Fastrl__V1__Job *job, frl_error *error) {
    return json_array_append_new(jobs, frl_job_to_json(job)) == 0 ||
           frl_fail(error, FRL_NO_MEMORY, "out of memory for the list");
}

static bool run(frl_cli *cli, frl_error *error) {
    json_t *jobs = cli->options.json ? json_array() : NULL;
    frl_table table = {.alignments = "llllrrrrl"};
    FRL_TABLE_ROW(&table, "ID", "STATE", "ALGO", "ENV", "STEPS", "RETURN", "EVAL", "TIME", "NAME");
    bool listed = jobs ? frl_visit_jobs(cli, add_object, jobs, error) &&
                             frl_output_json(json_pack("{s:O}", "jobs", jobs), error)
                       : frl_visit_jobs(cli, add_row, &table, error) && frl_output_table(&table, error);
    json_decref(jobs);
    frl_buffer_free(&table.cells);
    return listed;
}

const frl_cli_command frl_list_command = {
    .name = "list", .summary = "List the daemon's jobs, oldest first", .run = run};
