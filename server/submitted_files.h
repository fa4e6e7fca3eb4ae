// The uploads that a submission names, held until it is answered.
#pragma once

#include "core/job/settings.h"
#include "server/uploads.h"

#include "fastrl/v1/jobs.pb-c.h"

typedef struct {
    frl_upload_file *dataset, *init_policy, *bundle; // or NULL
} frl_submitted_files;

// Holds nothing after a failure. Whether init_from can be done without is left to the intake.
bool frl_submitted_files_hold(frl_submitted_files *files, frl_uploads *uploads,
                              const Fastrl__V1__SubmitRequest *job, const frl_settings *settings,
                              frl_error *error);
void frl_submitted_files_release(frl_submitted_files *files);
