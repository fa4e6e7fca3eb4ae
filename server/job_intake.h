// The last part of a submission, which waits for the disk: the job is planned, and unless it is only being
// checked, its run directory is made and it is stored. One at a time, on libuv's thread pool.
#pragma once

#include "server/job_table.h"

// Start it zeroed, apart from the first group of fields.
typedef struct {
    frl_job_table *table;
    frl_job_definition definition;
    const char *name, *run_path;                // either may be empty
    const char *dataset, *init_policy, *bundle; // the paths of uploads, or NULL
    frl_error unchecked;                        // why the env has not been described, unless it is FRL_OK
    bool check_only, resume;
    int64_t number, position;

    frl_job_plan plan;
    frl_job_text text;
    frl_job *job;    // for the table to take
    bool name_taken; // if that is why it failed
} frl_job_intake;

bool frl_job_intake_work(frl_job_intake *intake, frl_error *error);
