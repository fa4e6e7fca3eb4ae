// A job's env as the client finds it: its paths, its interpreter and its task's bundle.
#pragma once

#include "core/base/buffer.h"
#include "core/job/job_file.h"

// Makes the env's paths absolute, and fills in the interpreter and folders that the job leaves open. A path
// from the job's file starts at that file's folder. Over TCP, only confines the job.
bool frl_job_env_settle(frl_settings *settings, const frl_job_arguments *arguments, bool over_tcp,
                        frl_error *error);

// Makes the path of a task file or a plug-in absolute, from the folder of `job_file` or with NULL from here.
bool frl_job_env_locate(char env[FRL_MAX_PATH_BYTES], const char *job_file, frl_error *error);

// For a run that has come from another machine: leaves its interpreter and folder open if they are not here.
void frl_job_env_forget_missing(frl_settings *recorded);

// Lets a run that has been moved find an env that the Python package saved in it.
bool frl_job_env_add_run_folder(frl_settings *settings, const char *file_in_run, frl_error *error);

// Packs the settings' task file, and sets their task_version.
bool frl_job_env_pack(frl_settings *settings, frl_buffer *bundle, frl_error *error);

// For settings read from a run's job.yaml: the bundle beside `file_in_run`. FRL_NOT_FOUND if there is none.
bool frl_job_env_read_bundle(const frl_settings *settings, const char *file_in_run, frl_buffer *bundle,
                             frl_error *error);
