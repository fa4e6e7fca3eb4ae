#include "server/first_actor.h"

#include "core/job/recorded_job.h"
#include "server/dataset_review.h"
#include "server/job_run.h"
#include "server/job_table.h"

#include <string.h>
#include <unistd.h>

static void stop_waiting(frl_job *job) {
    frl_job_run *run = job->active;
    run->first_actor.waiting = false;
    frl_lobby_remove(&job->table->host->lobby, &run->first_actor.posting);
    frl_job_task_push(run->end);
}

void frl_first_actor_give_up(frl_job *job, const frl_error *outcome) {
    job->active->outcome = *outcome;
    stop_waiting(job);
}

static void on_refused(void *context, const char *name, const char *reason) {
    frl_job_run *run = ((frl_job *)context)->active;
    if (run->first_actor.logged_bytes < FRL_MAX_ACTOR_OUTPUT_BYTES)
        frl_run_dir_log(run->folder, "remote actor %s was refused: %s", name, reason);
    run->first_actor.logged_bytes += strlen(name) + strlen(reason);
}

// With no other actor to go by, an env that this one cannot open is taken to be the job's own fault.
static void on_described(void *context, frl_guest *guest, const Fastrl__V1__Description *description) {
    frl_job *job = context;
    frl_job_run *run = job->active;
    frl_error error;
    if (frl_env_description_from_message(description, job->record.env, &run->first_actor.env, &error)) {
        frl_run_dir_log(run->folder, "remote actor %s has described the env", guest->name);
        run->first_actor.described = true;
        stop_waiting(job);
        return;
    }
    on_refused(job, guest->name, error.message);
    frl_lobby_take_back(guest, error.message);
    if (error.code == FRL_UNAVAILABLE)
        return;
    if (error.code != FRL_BAD_INPUT && error.code != FRL_NOT_FOUND)
        error.code = FRL_ENV_FAILED;
    frl_first_actor_give_up(job, &error);
}

void frl_first_actor_await(frl_job *job) {
    frl_job_run *run = job->active;
    run->first_actor.waiting = true;
    run->first_actor.posting = (frl_posting){.job_id = job->id,
                                             .plan = &run->plan,
                                             .context = job,
                                             .described = on_described,
                                             .refused = on_refused};
    frl_lobby_post(&job->table->host->lobby, &run->first_actor.posting);
}

static bool check_against_env(frl_job_task *task, frl_job_definition *definition, frl_error *error) {
    frl_job_run *run = task->job->active;
    frl_job_plan *plan = &run->plan;
    frl_dataset_review review = {.path = plan->dataset_path};
    if (plan->dataset_path[0] && !(frl_dataset_review_prepare(&review, definition, error) &&
                                   frl_dataset_review_finish_now(&review, definition, error)))
        return false;
    bool has_policy = plan->init_path[0] && access(plan->init_path, F_OK) == 0;
    return frl_recorded_job_check_dataset(task->record.run_path, definition->settings.dataset.source,
                                          definition->dataset_version, error) &&
           frl_job_table_plan(task->job->table, definition, &task->record, plan, error) &&
           frl_job_plan_check_disk(plan, task->record.run_path, error) &&
           (!has_policy || frl_job_plan_check_warm_start(plan, plan->init_path, error));
}

bool frl_first_actor_adopt(frl_job_task *task, frl_error *error) {
    frl_job_run *run = task->job->active;
    frl_job_definition definition;
    if (!frl_job_definition_read(&run->text, &definition, error))
        return false;
    definition.env = run->first_actor.env;
    task->record.state = FRL_JOB_STATE(QUEUED);
    task->record.interrupted = false;
    const frl_buffer *yaml = &run->text.yaml;
    return check_against_env(task, &definition, error) &&
           frl_job_definition_write(&definition, &run->text, error) &&
           frl_run_dir_save(run->folder, FRL_RUN_JOB_FILE, yaml->data, yaml->size, error) &&
           frl_store_update(task->job->table->store, &task->record, &task->outcome, &run->text, error);
}
