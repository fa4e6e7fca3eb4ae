#include "server/submissions.h"

#include "core/job/job_file.h"
#include "core/job/settings_output.h"
#include "server/dataset_review.h"
#include "server/describer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct frl_submission {
    frl_submissions *all;
    struct frl_submission *next;
    frl_call *call;           // NULL once answered or abandoned
    frl_describer *describer; // NULL while it waits its turn
    frl_settings settings;
    frl_upload_file *dataset;     // held, or NULL
    struct examination *examined; // while that is reviewed
    bool check_only;
    char run_path[];
} submission;

typedef struct examination {
    frl_env_description env;
    frl_dataset_review review;
} examination;

static void describe_next(frl_submissions *all);

static void remove_submission(submission *removed) {
    submission **link = &removed->all->oldest;
    while (*link != removed)
        link = &(*link)->next;
    *link = removed->next;
    if (removed->call)
        frl_call_set_data(removed->call, NULL);
    frl_upload_release(removed->dataset);
    free(removed->examined);
    free(removed);
}

static void answer_check(const submission *request, const frl_job_plan *plan, char *resolved_yaml) {
    frl_spaces_message spaces;
    frl_spaces_to_message(&plan->spaces, &spaces);
    Fastrl__V1__Needs needs = FASTRL__V1__NEEDS__INIT;
    needs.threads = plan->needs.threads;
    needs.actors = plan->actors;
    needs.parameters = plan->needs.parameters;
    needs.total_steps = plan->needs.total_steps;
    needs.memory_bytes = plan->needs.memory_bytes;
    needs.replay_bytes = plan->needs.replay_bytes;
    needs.disk_bytes = plan->needs.disk_bytes;

    Fastrl__V1__CheckResponse response = FASTRL__V1__CHECK_RESPONSE__INIT;
    response.resolved_yaml = resolved_yaml;
    response.spaces = &spaces.message;
    response.needs = &needs;
    Fastrl__V1__DatasetSummary dataset = FASTRL__V1__DATASET_SUMMARY__INIT;
    if (request->examined) {
        dataset.steps = plan->settings.dataset.summary.steps;
        dataset.episodes = plan->settings.dataset.summary.episodes;
        dataset.mean_return = request->examined->review.mean_return;
        response.dataset = &dataset;
    }
    frl_call_reply(request->call, &response);
}

static bool answer_with_plan(const submission *request, const frl_job_plan *plan, char *resolved_yaml,
                             frl_error *error) {
    if (request->check_only) {
        answer_check(request, plan, resolved_yaml);
        return true;
    }
    const char *dataset = request->dataset ? frl_upload_path(request->dataset) : NULL;
    const frl_job *job =
        frl_job_table_add(request->all->table, plan, resolved_yaml, request->run_path, dataset, error);
    frl_job_message message;
    if (job)
        frl_call_reply(request->call, frl_job_to_message(job, &message));
    return job != NULL;
}

static bool answer(const submission *request, const frl_env_description *env, frl_error *error) {
    const frl_job_table *table = request->all->table;
    frl_job_plan plan = {.settings = request->settings,
                         .spaces = env->spaces,
                         .slot_bytes = env->slot_bytes,
                         .simulator = env->simulator};
    frl_library_version simulator = {env->simulator.name, env->simulator.version};
    frl_buffer yaml = {0};
    bool answered =
        frl_job_plan_complete(&plan, env->expensive, table->host->budget.cores, table->scheduler.memory_bytes,
                              error) &&
        frl_job_plan_check_disk(&plan, request->run_path[0] ? request->run_path : table->data_dir->runs,
                                error) &&
        frl_settings_write_yaml(&plan.settings, &simulator, env->simulator.name[0] ? 1 : 0, &yaml, error) &&
        answer_with_plan(request, &plan, yaml.data, error);
    frl_buffer_free(&yaml);
    return answered;
}

static void conclude(submission *request, const frl_env_description *env, const frl_error *failure) {
    frl_submissions *all = request->all;
    frl_error error;
    if (request->call && (failure || !answer(request, env, &error)))
        frl_call_finish(request->call, failure ? failure : &error);
    remove_submission(request);
    all->describing--;
    describe_next(all);
    all->described(all->context);
}

static void on_reviewed(void *context, const frl_error *failure) {
    submission *request = context;
    const frl_dataset_summary *summary = &request->examined->review.summary;
    int frames = request->settings.transforms.frame_stack;
    frl_error error = failure ? *failure : (frl_error){0};
    if (frames > 1 && summary->observation_size == request->examined->env.spaces.observation_size)
        frl_error_set(&error, FRL_BAD_INPUT,
                      "`observations` holds single frames, and frame_stack is %d; record it with the same "
                      "frame_stack, or leave that out",
                      frames);
    frl_error_prefix(&error, "dataset %.400s", request->settings.dataset.source);
    request->settings.dataset.summary = *summary;
    conclude(request, &request->examined->env, failure ? &error : NULL);
}

// The dataset must fit the spaces that the policy will have.
static bool start_review(submission *request, const frl_env_description *env, frl_error *error) {
    const frl_settings *settings = &request->settings;
    examination *examined = request->examined = calloc(1, sizeof *examined);
    if (!examined)
        return frl_fail(error, FRL_NO_MEMORY, "no memory to check the dataset");
    examined->env = *env;
    examined->review =
        (frl_dataset_review){request->all->table->host->loop, frl_upload_path(request->dataset), env->spaces,
                             .done = on_reviewed, .context = request};
    frl_action_space *box = &examined->review.spaces.action;
    for (int i = 0; settings->action_bounds.given && i < box->size; i++) {
        box->low[i] = fmaxf(box->low[i], (float)settings->action_bounds.low);
        box->high[i] = fminf(box->high[i], (float)settings->action_bounds.high);
    }
    if (!frl_transform_spaces(&settings->transforms, &examined->review.spaces, error))
        return false;
    frl_dataset_review_start(&examined->review);
    return true;
}

static void on_described(void *context, const frl_env_description *env, const frl_error *failure) {
    submission *request = context;
    frl_error error;
    if (failure || !request->call || !request->dataset)
        conclude(request, env, failure);
    else if (!start_review(request, env, &error))
        conclude(request, env, &error);
}

static void describe_next(frl_submissions *all) {
    const frl_runner_host *host = all->table->host;
    for (submission *next = all->oldest; next && all->describing < FRL_MAX_DESCRIBERS;) {
        submission *request = next;
        next = request->next;
        if (request->describer)
            continue;
        frl_error error;
        request->describer =
            frl_describer_start(host->loop, host->actor_program, request->settings.env,
                                request->settings.actor_timeout_seconds, on_described, request, &error);
        if (request->describer) {
            all->describing++;
        } else {
            frl_call_finish(request->call, &error);
            remove_submission(request);
        }
    }
}

static bool check_run_path(const frl_data_dir *data_dir, const char *path, frl_error *error) {
    if (path[0] != '/' || strlen(path) >= FRL_MAX_PATH_BYTES)
        return frl_fail(error, FRL_BAD_INPUT,
                        "run_dir must be an absolute path of under %d bytes, not \"%.200s\"",
                        FRL_MAX_PATH_BYTES, path);
    if (frl_data_dir_owns(data_dir, path))
        return frl_fail(error, FRL_BAD_INPUT,
                        "%s is among the daemon's own run directories, which it deletes with their jobs; "
                        "choose another",
                        path);
    return frl_run_dir_check_unused(path, error);
}

static bool check_open(const frl_submissions *all, frl_error *error) {
    return !all->closed || frl_fail(error, FRL_UNAVAILABLE, "the daemon is shutting down");
}

static bool hold_files(frl_submissions *all, const Fastrl__V1__SubmitRequest *job,
                       const frl_settings *settings, frl_upload_file **dataset, frl_error *error) {
    size_t wanted = settings->dataset.source[0] ? 1 : 0;
    for (size_t i = 0; i < job->n_files; i++)
        if (i >= wanted || strcmp(job->files[i]->setting, "dataset") != 0)
            return frl_fail(
                error, FRL_BAD_INPUT,
                "`files` has one for \"%.64s\", and the job's settings name no such file, or it is "
                "there twice; remove it, or add the setting",
                job->files[i]->setting);
    if (job->n_files < wanted)
        return frl_fail(error, FRL_BAD_INPUT,
                        "the job has a dataset, and the daemon opens no path that a job names; send the file "
                        "with Upload, and list it in `files`");
    return !wanted || (*dataset = frl_uploads_hold(all->uploads, job->files[0]->upload_id, error));
}

static bool enqueue(frl_submissions *all, frl_call *call, const Fastrl__V1__SubmitRequest *job,
                    bool check_only, frl_error *error) {
    const char *job_yaml = job->job_yaml;
    const char *run_path = job->run_dir;
    frl_settings settings;
    if (!check_open(all, error) || !frl_job_parse("job", job_yaml, strlen(job_yaml), &settings, error))
        return false;
    if (!check_only && !frl_job_table_has_room(all->table, error))
        return false;
    if (run_path[0] && !check_run_path(all->table->data_dir, run_path, error))
        return false;

    size_t path_bytes = strlen(run_path) + 1;
    submission *added = malloc(sizeof *added + path_bytes);
    if (!added)
        return frl_fail(error, FRL_NO_MEMORY, "no memory for another job");
    *added = (submission){.all = all, .call = call, .settings = settings, .check_only = check_only};
    if (!hold_files(all, job, &settings, &added->dataset, error)) {
        free(added);
        return false;
    }
    memcpy(added->run_path, run_path, path_bytes);
    frl_call_set_data(call, added);

    submission **end = &all->oldest;
    while (*end)
        end = &(*end)->next;
    *end = added;
    return true;
}

void frl_submissions_add(frl_submissions *submissions, frl_call *call, const Fastrl__V1__SubmitRequest *job,
                         bool check_only) {
    frl_error error;
    if (job->run_dir[0] && frl_call_is_remote(call))
        frl_call_refuse(
            call, FRL_STATUS_PERMISSION_DENIED,
            "a job that comes over TCP cannot name a path on the daemon's machine; leave out run_dir "
            "(--out), and fetch the run's files");
    else if (enqueue(submissions, call, job, check_only, &error))
        describe_next(submissions);
    else
        frl_call_finish(call, &error);
}

// One that is being described stays in the list until its process has been reaped, and likewise for a review.
static void abandon(submission *request) {
    frl_call_set_data(request->call, NULL);
    request->call = NULL;
    if (request->examined)
        request->examined->review.cancelled = true;
    else if (request->describer)
        frl_describer_cancel(request->describer);
    else
        remove_submission(request);
}

void frl_submissions_close(frl_submissions *submissions) {
    submissions->closed = true;
    frl_error error;
    check_open(submissions, &error);
    for (submission *next = submissions->oldest; next;) {
        submission *request = next;
        next = request->next;
        if (request->call) {
            frl_call_finish(request->call, &error);
            abandon(request);
        }
    }
}

void frl_submission_closed(frl_call *call, const frl_error *error) {
    (void)error;
    if (frl_call_data(call))
        abandon(frl_call_data(call));
}
