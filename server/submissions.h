// Submit and Check calls, from the job's text to their answer. Each waits for its env to be described,
// and then for its dataset to be reviewed.
#pragma once

#include "server/job_table.h"
#include "server/uploads.h"

// Start it zeroed, apart from the first four fields.
typedef struct {
    frl_job_table *table;
    frl_uploads *uploads;
    void (*described)(void *context); // `describing` has fallen
    void *context;

    struct frl_submission *oldest;
    int describing; // or reviewing
    bool closed;
} frl_submissions;

// Answers the call, now or later, and takes its data.
void frl_submissions_add(frl_submissions *submissions, frl_call *call, const Fastrl__V1__SubmitRequest *job,
                         bool check_only);

// Refuses those that are waiting, and all later ones.
void frl_submissions_close(frl_submissions *submissions);

// The `closed` handler of such calls.
void frl_submission_closed(frl_call *call, const frl_error *error);
