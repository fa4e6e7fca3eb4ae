// A job's own copies of the files that it brought: inputs/SETTING, in its folder in the data directory.
#pragma once

#include "server/job_plan.h"

// Gives an upload's file a second name there, which outlasts the upload, and if `durable` a power cut.
bool frl_job_inputs_keep(const char *job_folder, const char *setting, const char *upload_path, bool durable,
                         frl_error *error);

// Names the copies in the plan. A job that took over a run with a checkpoint may lack that of init_from.
bool frl_job_inputs_locate(const char *job_folder, frl_job_plan *plan, frl_error *error);
