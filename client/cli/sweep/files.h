// The datasets, policies and tasks that a sweep's jobs bring. Each is read and sent once, when a job first
// needs it.
#pragma once

#include "client/cli/job_files.h"
#include "core/job/sweep_file.h"

typedef struct {
    const frl_job_file_kind *kind;
    frl_sweep_point *point; // the first that names it
    frl_sent_file sent;
} frl_sweep_file;

typedef struct {
    frl_sweep_file items[FRL_MAX_SWEEP_FILES];
    int count;
} frl_sweep_files;

// Makes the points' paths absolute, from the folder of the sweep's file, and lists the different ones.
// Settles their envs, and hashes their tasks.
bool frl_sweep_files_locate(frl_sweep_files *files, frl_sweep *sweep, const char *path, bool over_tcp,
                            frl_error *error);

// NULL if the settings name no file of this kind.
frl_sweep_file *frl_sweep_files_find(frl_sweep_files *files, const frl_job_file_kind *kind,
                                     frl_settings *settings);

// Does nothing if the daemon has the file.
bool frl_sweep_file_send(frl_sweep_file *file, frl_cli *cli, const bool *given_up, frl_error *error);

void frl_sweep_files_discard(frl_sweep_files *files, frl_cli *cli);
