// Checks an uploaded dataset on libuv's thread pool, a slice at a time, so that saves and uploads get their
// turns there and a review can be given up.
#pragma once

#include "core/format/dataset_check.h"
#include "server/job_definition.h"

#include <uv.h>

// Start it zeroed, apart from the first five fields.
typedef struct {
    uv_loop_t *loop;
    const char *path;
    frl_spaces spaces;
    void (*done)(void *context, const frl_error *error); // NULL for a sound dataset; may free the review
    void *context;

    bool cancelled; // the owner may set it, and `done` then comes soon, with FRL_CANCELLED

    // The findings.
    frl_dataset_summary summary;
    double mean_return;
    uint64_t hash;

    // The pool's, while it works.
    uv_work_t work;
    frl_dataset *dataset;
    frl_dataset_checker checker;
    frl_error error;
} frl_dataset_review;

// Sets the spaces to those that the job's policy will have.
bool frl_dataset_review_prepare(frl_dataset_review *review, const frl_job_definition *job, frl_error *error);

void frl_dataset_review_start(frl_dataset_review *review);

// From `done`, with its error: puts the findings into the job, or words the failure for it.
bool frl_dataset_review_conclude(const frl_dataset_review *review, const frl_error *failure,
                                 frl_job_definition *job, frl_error *error);

// In place of those two, for a caller that is on the pool already.
bool frl_dataset_review_finish_now(frl_dataset_review *review, frl_job_definition *job, frl_error *error);
