// The daemon's directory: its lock, the job store, uploads, and a folder for each job that needs one.
#pragma once

#include "core/base/error.h"
#include "core/base/limits.h"

#include <stdint.h>

typedef struct {
    char runs[FRL_MAX_PATH_BYTES]; // absolute
    char uploads[FRL_MAX_PATH_BYTES];
    char store[FRL_MAX_PATH_BYTES];
    int lock_descriptor;
    int64_t last_run_number; // the highest that named a folder in `runs` at the open
} frl_data_dir;

// Makes the directory, for its owner alone, if it is missing. FRL_BAD_INPUT if another daemon has it.
bool frl_data_dir_open(frl_data_dir *data, const char *path, frl_error *error);
void frl_data_dir_close(frl_data_dir *data);

// The job's own folder, for the files that it brings, and for its run unless it names another place.
bool frl_data_dir_job_folder(const frl_data_dir *data, int64_t id, char path[FRL_MAX_PATH_BYTES],
                             frl_error *error);

// Whether the absolute path, which need not exist, is the directory of runs or of uploads, or lies inside
// one.
bool frl_data_dir_owns(const frl_data_dir *data, const char *path);

// A job id as the daemon writes it. 0 for any other text.
int64_t frl_job_id_parse(const char *text);
