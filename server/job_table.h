// All of the daemon's jobs, and the order in which they run.
#pragma once

#include "server/data_dir.h"
#include "server/job.h"
#include "server/scheduler.h"

// Start it zeroed, apart from the first five fields.
typedef struct frl_job_table {
    frl_runner_host *host;
    frl_data_dir *data_dir;
    frl_scheduler scheduler;
    void (*run_ended)(void *context);
    void *context;

    int queued;
    int count;
    frl_job *jobs[FRL_MAX_JOBS]; // by number
} frl_job_table;

// Fails with FRL_NO_MEMORY if the table or its queue is full.
bool frl_job_table_has_room(const frl_job_table *table, frl_error *error);

// Queues a job, and starts it if it may run now. An empty `run_path` puts it in the data directory.
// `dataset` is the path of an upload that the job keeps, or NULL.
frl_job *frl_job_table_add(frl_job_table *table, const frl_job_plan *plan, const char *resolved_yaml,
                           const char *run_path, const char *dataset, frl_error *error);

frl_job *frl_job_table_find(const frl_job_table *table, const char *id, frl_error *error);

// The index of the first job whose number is at least this.
int frl_job_table_seek(const frl_job_table *table, int64_t number);

// A queued job ends at once, and a running one when it has been saved.
void frl_job_table_cancel(frl_job_table *table, frl_job *job, const char *reason);
void frl_job_table_cancel_all(frl_job_table *table, const char *reason);

// Removes all that the data directory holds of a job that has ended.
bool frl_job_table_remove_files(const frl_job_table *table, const frl_job *job, frl_error *error);

// Takes a job that has ended out of the table, and frees it.
void frl_job_table_remove(frl_job_table *table, frl_job *job);
void frl_job_table_free(frl_job_table *table); // once all have ended
