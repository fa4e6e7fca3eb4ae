#include "client/cli/follow.h"
#include "client/cli/job_report.h"
#include "client/cli/job_request.h"

static bool run(frl_cli *cli, frl_error *error) {
    frl_job_request request;
    const Fastrl__V1__Job *job = frl_job_request_prepare(&request, cli, error)
                                     ? frl_job_request_submit(&request, cli, "", error)
                                     : NULL;
    frl_job_request_free(&request);
    if (!job)
        return false;
    if (cli->options.json && !cli->options.watch)
        return frl_output_json(frl_job_to_json(job), error);
    if (cli->options.json)
        frl_print(stderr, "job %s\n", job->id);
    else
        frl_print(stdout, "%s\n", job->id);
    if (!cli->options.watch)
        return true;
    return frl_output_flush(error) && frl_follow(&(frl_follower){.cli = cli}, job->id, error);
}

static const frl_flag flags[] = {
    {"--watch", NULL, FRL_FLAG_SWITCH, FRL_OPTION(watch), "then follow the job to its end, as `watch` does",
     0, 0},
};

const frl_cli_command frl_submit_command = {
    .name = "submit",
    .summary = "Queue a job on the daemon and print its id",
    .takes_job = true,
    .flags = flags,
    .flag_count = FRL_COUNT(flags),
    .run = run,
};
