// A job on its way to a daemon, with the files that it brings.
#pragma once

#include "client/cli/job_files.h"

#define FRL_RUNS_DIRECTORY "runs" // where train puts a run that has no --out

typedef struct {
    frl_settings settings;
    frl_buffer yaml;
    int files[FRL_JOB_FILE_KINDS]; // descriptors, or -1
    const char *name;              // these two may be set once it is prepared
    bool resume;
    bool given_up; // a handler of the loop may set it, to end an upload with FRL_CANCELLED
} frl_job_request;

// Merges the job file and flags, and opens the files that they name. Free the request whether or not this
// succeeds.
bool frl_job_request_prepare(frl_job_request *job, frl_cli *cli, bool private_daemon, frl_error *error);
void frl_job_request_free(frl_job_request *job);

// The replies last until the next request. `run_dir` is absolute, or "" for the daemon's choice.
const Fastrl__V1__Job *frl_job_request_submit(frl_job_request *job, frl_cli *cli, const char *run_dir,
                                              frl_error *error);
const Fastrl__V1__CheckResponse *frl_job_request_check(frl_job_request *job, frl_cli *cli,
                                                       const char *run_dir, frl_error *error);

// Prints the job's warnings on standard error, after its name if that is not NULL.
void frl_warn_of_checked_job(const char *name, const frl_settings *settings,
                             const Fastrl__V1__CheckResponse *reply);
