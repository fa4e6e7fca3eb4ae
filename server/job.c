#include "server/job.h"

#include "server/watchers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static frl_job *allocate_job(const frl_job_plan *plan, const char *run_path, frl_error *error) {
    frl_job *job = calloc(1, sizeof *job);
    if (job && (job->plan = malloc(sizeof *plan)) && (job->algo = strdup(plan->settings.algo)) &&
        (job->env = strdup(plan->settings.env)) && (job->run_path = strdup(run_path)))
        return job;
    frl_job_destroy(job);
    frl_error_set(error, FRL_NO_MEMORY, "no memory for another job");
    return NULL;
}

frl_job *frl_job_create(int64_t number, const frl_job_plan *plan, const char *resolved_yaml,
                        const char *run_path, frl_error *error) {
    frl_job *job = allocate_job(plan, run_path, error);
    if (!job || !(job->run_dir = frl_run_dir_create(run_path, resolved_yaml, error))) {
        frl_job_destroy(job);
        return NULL;
    }
    *job->plan = *plan;
    job->number = number;
    snprintf(job->id, sizeof job->id, "%" PRId64, number);
    job->seed = plan->settings.seed;
    job->total_steps = plan->needs.total_steps;
    job->threads = plan->needs.threads;
    job->actors = plan->actors;
    job->submitted_unix_seconds = time(NULL);
    job->status.progress.recent_return = NAN;
    frl_run_dir_log(job->run_dir, "job %s submitted: %s on %s for %" PRId64 " steps, seed %" PRIu64, job->id,
                    job->algo, job->env, job->total_steps, job->seed);
    const char *warning = frl_job_warning(&plan->settings, job->total_steps);
    if (warning)
        frl_run_dir_log(job->run_dir, "warning: %s", warning);
    return job;
}

void frl_job_conclude(frl_job *job) {
    frl_error *outcome = &job->status.outcome;
    bool failed = frl_is_failure(outcome);
    const char *verb = failed ? "failed" : outcome->code == FRL_OK ? "succeeded" : "cancelled";
    frl_run_dir_log(job->run_dir, "%s after %" PRId64 " steps and %.3f s%s%s", verb,
                    job->status.progress.steps, frl_train_seconds(&job->status.time),
                    outcome->code == FRL_OK ? "" : ": ", outcome->message);

    frl_error error;
    if (!frl_run_dir_close(job->run_dir, &error) && !failed)
        *outcome = error;
    free(job->plan);
    job->plan = NULL;
    job->run_dir = NULL;
    job->run = NULL;
    frl_watchers_notify(job);
}

void frl_job_destroy(frl_job *job) {
    if (!job)
        return;
    free(job->plan);
    free(job->algo);
    free(job->env);
    free(job->run_path);
    free(job);
}

Fastrl__V1__JobState frl_job_state(const frl_job *job) {
    if (!frl_job_has_ended(job))
        return job->run ? FASTRL__V1__JOB_STATE__JOB_STATE_RUNNING : FASTRL__V1__JOB_STATE__JOB_STATE_QUEUED;
    switch (job->status.outcome.code) {
    case FRL_OK: return FASTRL__V1__JOB_STATE__JOB_STATE_SUCCEEDED;
    case FRL_CANCELLED: return FASTRL__V1__JOB_STATE__JOB_STATE_CANCELLED;
    default: return FASTRL__V1__JOB_STATE__JOB_STATE_FAILED;
    }
}

static Fastrl__V1__TimeShares time_to_message(const frl_time_shares *time) {
    Fastrl__V1__TimeShares message = FASTRL__V1__TIME_SHARES__INIT;
    message.learner_seconds = time->learner_seconds;
    message.env_seconds = time->env_seconds;
    message.transport_seconds = time->transport_seconds;
    message.waiting_seconds = time->waiting_seconds;

    const double parts[] = {
        [FASTRL__V1__BOTTLENECK__BOTTLENECK_LEARNER] = time->learner_seconds,
        [FASTRL__V1__BOTTLENECK__BOTTLENECK_ENV] = time->env_seconds,
        [FASTRL__V1__BOTTLENECK__BOTTLENECK_TRANSPORT] = time->transport_seconds,
        [FASTRL__V1__BOTTLENECK__BOTTLENECK_WAITING] = time->waiting_seconds,
    };
    for (size_t i = 0; i < FRL_COUNT(parts); i++)
        if (parts[i] > parts[message.limit])
            message.limit = (Fastrl__V1__Bottleneck)i;
    return message;
}

static Fastrl__V1__Evaluation *if_present(const Fastrl__V1__Evaluation *evaluation) {
    return evaluation->episodes > 0 ? (Fastrl__V1__Evaluation *)evaluation : NULL;
}

const Fastrl__V1__Job *frl_job_to_message(const frl_job *job, frl_job_message *out) {
    const frl_job_status *status = &job->status;
    Fastrl__V1__Job *message = &out->message;
    fastrl__v1__job__init(message);
    message->id = (char *)job->id;
    message->state = frl_job_state(job);
    if (message->state == FASTRL__V1__JOB_STATE__JOB_STATE_FAILED) {
        out->error = frl_error_to_message(&status->outcome);
        message->error = &out->error;
    }
    message->algo = job->algo;
    message->env = job->env;
    message->seed = job->seed;
    message->run_dir = job->run_path;
    message->submitted_unix_seconds = job->submitted_unix_seconds;

    message->steps = status->progress.steps;
    message->total_steps = job->total_steps;
    message->updates = status->progress.updates;
    message->episodes = status->progress.episodes;
    message->recent_return = status->progress.recent_return;
    message->train_seconds = frl_train_seconds(&status->time);
    message->steps_per_second =
        message->train_seconds > 0 ? (double)message->steps / message->train_seconds : 0;
    message->evaluation = if_present(&status->evaluation);
    message->best_evaluation = if_present(&status->best_evaluation);

    message->threads = job->threads;
    message->actors = job->actors;
    message->actor_restarts = status->actor_restarts;
    message->last_restart_cause = (char *)status->last_restart_cause;
    out->time = time_to_message(&status->time);
    message->time = &out->time;
    return message;
}
