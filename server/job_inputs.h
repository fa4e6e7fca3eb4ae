// A job's own copies of the files that it brought: inputs/SETTING, in its folder in the data directory.
#pragma once

#include "core/base/error.h"
#include "core/base/limits.h"

// Gives an upload's file a second name there, which outlasts the upload. `kept` receives it.
bool frl_job_inputs_keep(const char *job_folder, const char *setting, const char *upload_path,
                         char kept[FRL_MAX_PATH_BYTES], frl_error *error);
