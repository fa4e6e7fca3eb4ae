// From what a job calls its dataset to the file that holds it.
#pragma once

#include "core/base/error.h"
#include "core/base/limits.h"

// Makes a setting's path absolute. A relative one starts from the folder of `job_file`, or with NULL from the
// working directory.
bool frl_path_from_job_file(const char *source, const char *job_file, char path[FRL_MAX_PATH_BYTES],
                            frl_error *error);

// The same in place, for a path or a Minari id, which must exist.
bool frl_dataset_locate(char source[FRL_MAX_PATH_BYTES], const char *job_file, frl_error *error);

// The source itself, or the file inside a run directory or a Minari folder.
bool frl_dataset_find_file(const char *source, char file[FRL_MAX_PATH_BYTES], frl_error *error);
