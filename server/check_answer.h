// What Check says of a job that has passed.
#pragma once

#include "proto/call.h"
#include "server/dataset_review.h"
#include "server/job_intake.h"

// `review` counts only if the job has a dataset. `description` is the describer's, still packed.
void frl_answer_check(frl_call *call, const frl_job_intake *intake, const frl_dataset_review *review,
                      const frl_buffer *description);
