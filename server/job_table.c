#include "server/job_table.h"

#include "backends/backends.h"
#include "core/base/file.h"
#include "server/job_inputs.h"
#include "server/watchers.h"

static void start_queued_jobs(frl_job_table *table);

static bool is_queued(const frl_job *job) {
    return frl_job_state(job) == FASTRL__V1__JOB_STATE__JOB_STATE_QUEUED;
}

static void release(frl_job *job) {
    frl_scheduler_release(&job->table->scheduler, job->plan->needs.memory_bytes);
    frl_job_conclude(job);
}

static void on_progress(void *job) {
    frl_watchers_notify(job);
}

static void on_run_ended(void *context) {
    frl_job *job = context;
    release(job);
    start_queued_jobs(job->table);
    job->table->run_ended(job->table->context);
}

static void start(frl_job *job) {
    frl_run_dir_log(job->run_dir, "started on %s with threads: %d, actors: %d",
                    frl_backend_name(job->plan->backend), job->threads, job->actors);
    frl_runner_config config = {
        .host = job->table->host,
        .job_id = job->id,
        .plan = job->plan,
        .run_dir = job->run_dir,
        .status = &job->status,
        .context = job,
        .progressed = on_progress,
        .ended = on_run_ended,
    };
    if ((job->run = frl_runner_start(&config, &job->status.outcome)))
        frl_watchers_notify(job);
    else
        release(job);
}

static void start_queued_jobs(frl_job_table *table) {
    for (int i = 0; i < table->count && table->queued > 0; i++) {
        frl_job *job = table->jobs[i];
        if (!is_queued(job))
            continue;
        if (!frl_scheduler_admit(&table->scheduler, job->plan->needs.memory_bytes))
            return;
        table->queued--;
        start(job);
    }
}

bool frl_job_table_has_room(const frl_job_table *table, frl_error *error) {
    if (table->count == FRL_MAX_JOBS)
        return frl_fail(error, FRL_NO_MEMORY, "the daemon holds %d jobs, which is its limit; delete some",
                        FRL_MAX_JOBS);
    if (table->queued == FRL_MAX_QUEUED_JOBS)
        return frl_fail(error, FRL_NO_MEMORY, "%d jobs are queued, which is the limit; wait, or cancel some",
                        FRL_MAX_QUEUED_JOBS);
    return true;
}

frl_job *frl_job_table_add(frl_job_table *table, const frl_job_plan *plan, const char *resolved_yaml,
                           const char *run_path, const char *dataset, frl_error *error) {
    int64_t number = 0;
    if (!frl_job_table_has_room(table, error) || !frl_data_dir_next_id(table->data_dir, &number, error))
        return NULL;
    char own_path[FRL_MAX_PATH_BYTES];
    if (!frl_data_dir_job_folder(table->data_dir, number, own_path, error))
        return NULL;
    frl_job_plan kept = *plan;
    frl_job *job = NULL;
    if (!dataset || frl_job_inputs_keep(own_path, "dataset", dataset, kept.dataset_path, error))
        job = frl_job_create(number, &kept, resolved_yaml, run_path[0] ? run_path : own_path, error);
    if (!job) {
        frl_remove_tree(own_path, &(frl_error){0});
        return NULL;
    }

    job->table = table;
    job->owns_run_path = !run_path[0];
    table->jobs[table->count++] = job;
    table->queued++;
    start_queued_jobs(table);
    return job;
}

int frl_job_table_seek(const frl_job_table *table, int64_t number) {
    int low = 0;
    for (int high = table->count; low < high;) {
        int middle = (low + high) / 2;
        if (table->jobs[middle]->number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

frl_job *frl_job_table_find(const frl_job_table *table, const char *id, frl_error *error) {
    int64_t number = frl_job_id_parse(id);
    int index = frl_job_table_seek(table, number);
    if (index < table->count && table->jobs[index]->number == number)
        return table->jobs[index];
    frl_error_set(error, FRL_NOT_FOUND,
                  "the daemon has no job \"%.64s\"; `fastrl-client list` shows its jobs", id);
    return NULL;
}

static void cancel(frl_job_table *table, frl_job *job, const char *reason) {
    if (job->run) {
        frl_runner_cancel(job->run, reason);
    } else if (is_queued(job)) {
        table->queued--;
        frl_error_set(&job->status.outcome, FRL_CANCELLED, "%s", reason);
        frl_job_conclude(job);
    }
}

void frl_job_table_cancel(frl_job_table *table, frl_job *job, const char *reason) {
    cancel(table, job, reason);
    start_queued_jobs(table); // it may have been holding back smaller ones
}

void frl_job_table_cancel_all(frl_job_table *table, const char *reason) {
    for (int i = 0; i < table->count; i++)
        cancel(table, table->jobs[i], reason);
}

bool frl_job_table_remove_files(const frl_job_table *table, const frl_job *job, frl_error *error) {
    char folder[FRL_MAX_PATH_BYTES];
    return frl_data_dir_job_folder(table->data_dir, job->number, folder, error) &&
           frl_remove_tree(folder, error);
}

void frl_job_table_remove(frl_job_table *table, frl_job *job) {
    table->count--;
    for (int i = frl_job_table_seek(table, job->number); i < table->count; i++)
        table->jobs[i] = table->jobs[i + 1];
    frl_job_destroy(job);
}

void frl_job_table_free(frl_job_table *table) {
    while (table->count > 0)
        frl_job_destroy(table->jobs[--table->count]);
}
