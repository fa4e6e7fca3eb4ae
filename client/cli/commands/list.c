#include "client/cli/display/format.h"
#include "client/cli/job_report.h"

#include <math.h>
#include <string.h>

static void add_row(const Fastrl__V1__Job *job, frl_table *table) {
    char steps[2 * sizeof(frl_formatted)];
    snprintf(steps, sizeof steps, "%s/%s", frl_format_compact((double)job->steps).text,
             frl_format_compact((double)job->total_steps).text);
    FRL_TABLE_ROW(table, job->id, frl_job_state_name(job), job->algo, job->env, steps,
                  frl_format_value(job->recent_return).text,
                  frl_format_value(job->evaluation ? job->evaluation->return_mean : NAN).text,
                  frl_format_seconds(job->train_seconds).text, job->name);
}

// Fills `jobs` if there is one, and otherwise the table.
static bool gather(frl_cli *cli, json_t *jobs, frl_table *table, frl_error *error) {
    Fastrl__V1__ListRequest request = FASTRL__V1__LIST_REQUEST__INIT;
    for (int pages = 0; pages < FRL_MAX_LIST_PAGES; pages++) {
        const Fastrl__V1__ListResponse *page = frl_cli_request(cli, "List", &request, error);
        if (!page)
            return false;
        for (size_t i = 0; i < page->n_jobs; i++) {
            if (jobs)
                json_array_append_new(jobs, frl_job_to_json(page->jobs[i]));
            else
                add_row(page->jobs[i], table);
        }
        request.page_token = page->next_page_token;
        if (!request.page_token[0])
            return true;
    }
    return frl_fail(error, FRL_NO_MEMORY, "the daemon lists more than %d pages of jobs; delete some",
                    FRL_MAX_LIST_PAGES);
}

static bool run(frl_cli *cli, frl_error *error) {
    json_t *jobs = cli->options.json ? json_array() : NULL;
    frl_table table = {.alignments = "llllrrrrl"};
    FRL_TABLE_ROW(&table, "ID", "STATE", "ALGO", "ENV", "STEPS", "RETURN", "EVAL", "TIME", "NAME");
    bool listed =
        gather(cli, jobs, &table, error) &&
        (jobs ? frl_output_json(json_pack("{s:O}", "jobs", jobs), error) : frl_output_table(&table, error));
    json_decref(jobs);
    frl_buffer_free(&table.cells);
    return listed;
}

const frl_cli_command frl_list_command = {
    .name = "list", .summary = "List the daemon's jobs, oldest first", .run = run};
