// Submit and Check calls, from the job's text to their answer. Each waits for its env to be described.
#pragma once

#include "server/job_table.h"

// Start it zeroed, apart from the first three fields.
typedef struct {
    frl_job_table *table;
    void (*described)(void *context); // `describing` has fallen
    void *context;

    struct frl_submission *oldest;
    int describing;
    bool closed;
} frl_submissions;

// Answers the call, now or later, and takes its data. `run_path` is NULL for Check.
void frl_submissions_add(frl_submissions *submissions, frl_call *call, const char *job_yaml,
                         const char *run_path);

// Refuses those that are waiting, and all later ones.
void frl_submissions_close(frl_submissions *submissions);

// The `closed` handler of such calls.
void frl_submission_closed(frl_call *call, const frl_error *error);
