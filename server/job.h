// The daemon's record of one job, from its submission until it is deleted.
#pragma once

#include "server/runner.h"

typedef struct frl_job {
    struct frl_job_table *table;
    int64_t number;
    char id[24]; // the number as text
    char *algo, *env;
    uint64_t seed;
    int64_t total_steps;
    int threads, actors;
    int64_t submitted_unix_seconds;
    char *run_path;
    bool owns_run_path; // it lies in the data directory, and goes when the job is deleted

    frl_job_status status;
    struct frl_watcher *watchers;

    frl_job_plan *plan; // these two until it ends
    frl_run_dir *run_dir;
    frl_runner *run; // while it runs
} frl_job;

// Makes the run directory. The job is then queued.
frl_job *frl_job_create(int64_t number, const frl_job_plan *plan, const char *resolved_yaml,
                        const char *run_path, frl_error *error);

// Completes the run directory of a job whose status has its outcome, and tells the watchers.
void frl_job_conclude(frl_job *job);
void frl_job_destroy(frl_job *job); // once concluded

Fastrl__V1__JobState frl_job_state(const frl_job *job);

static inline bool frl_job_has_ended(const frl_job *job) {
    return !job->plan;
}

// Points into itself and into the job, so it is filled in place and sent at once.
typedef struct {
    Fastrl__V1__Job message;
    Fastrl__V1__Error error;
    Fastrl__V1__TimeShares time;
} frl_job_message;

const Fastrl__V1__Job *frl_job_to_message(const frl_job *job, frl_job_message *out);
