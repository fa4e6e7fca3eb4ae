#include "client/cli/job_request.h"

#include "client/cli/display/terminal.h"
#include "client/cli/job_env.h"
#include "client/cli/zoo_notes.h"
#include "core/job/recorded_job.h"
#include "core/job/settings_output.h"
#include "core/job/trainer.h"
#include "proto/messages.h"

#include <stdio.h>
#include <unistd.h>

static bool open_file(frl_job_request *job, int index, const frl_job_arguments *arguments, frl_error *error) {
    const frl_job_file_kind *kind = &frl_job_file_kinds[index];
    char *source = frl_job_file_source(kind, &job->settings);
    const char *job_file = frl_job_flags_give(arguments, kind->setting) ? NULL : arguments->path;
    return !frl_job_has_file(kind, &job->settings) ||
           (kind->locate(source, job_file, error) &&
            (job->files[index] = kind->open(&job->settings, error)) >= 0);
}

// A run that has a checkpoint no longer needs the policy that it began with. The daemon checks that it has.
static bool may_lack_init_file(const frl_cli *cli, const frl_error *failure) {
    char run_dir[FRL_MAX_PATH_BYTES];
    frl_settings recorded;
    frl_error none;
    return failure->code == FRL_NOT_FOUND && cli->options.out &&
           frl_cli_absolute_path(cli->options.out, run_dir, &none) &&
           frl_recorded_job_read(run_dir, &recorded, &none);
}

static bool resolve(frl_job_arguments arguments, frl_settings *settings, frl_error *error) {
    frl_zoo_files zoo_files = {0};
    arguments.zoo_files = &zoo_files;
    bool resolved = frl_job_resolve(&arguments, settings, error);
    frl_zoo_files_finish(&zoo_files, resolved);
    return resolved;
}

// A run's own job.yaml brings the bundle beside it, whatever has become of the user's files.
static bool open_task(frl_job_request *job, const frl_job_arguments *arguments, frl_error *error) {
    frl_buffer bundle = {0};
    bool recorded = job->settings.task_version[0];
    if (recorded && frl_job_env_read_bundle(&job->settings, arguments->path, &bundle, error)) {
        frl_print(stderr, "the task is the run's own copy; --env would take a task file as it is now\n");
        return (job->files[FRL_TASK_FILE] = frl_bundle_to_file(&bundle, error)) >= 0;
    }
    frl_buffer_free(&bundle);
    return (!recorded || error->code == FRL_NOT_FOUND) && open_file(job, FRL_TASK_FILE, arguments, error);
}

bool frl_job_request_prepare(frl_job_request *job, frl_cli *cli, bool private_daemon, frl_error *error) {
    *job = (frl_job_request){.files = {-1, -1, -1}, .name = ""};
    frl_job_arguments arguments = cli->options.job;
    arguments.path = cli->operand;
    arguments.assignments = cli->options.assignments.items;
    arguments.assignment_count = cli->options.assignments.count;
    return resolve(arguments, &job->settings, error) &&
           frl_job_env_settle(&job->settings, &arguments, !private_daemon && frl_cli_is_over_tcp(cli),
                              error) &&
           open_task(job, &arguments, error) &&
           (open_file(job, FRL_INIT_FILE, &arguments, error) || may_lack_init_file(cli, error)) &&
           open_file(job, FRL_DATASET_FILE, &arguments, error) &&
           frl_settings_write_yaml(&job->settings, NULL, 0, &job->yaml, error);
}

static void close_files(frl_job_request *job) {
    for (int i = 0; i < FRL_JOB_FILE_KINDS; i++) {
        if (job->files[i] >= 0)
            close(job->files[i]);
        job->files[i] = -1;
    }
}

void frl_job_request_free(frl_job_request *job) {
    close_files(job);
    frl_buffer_free(&job->yaml);
}

// Points into itself, so it is filled in place.
typedef struct {
    frl_sent_file sent[FRL_JOB_FILE_KINDS];
    Fastrl__V1__JobFile files[FRL_JOB_FILE_KINDS], *list[FRL_JOB_FILE_KINDS];
    size_t count;
    uint64_t timeout_ms; // for the call that names them, in which the daemon reads them through
} job_files;

static bool send_files(frl_job_request *job, frl_cli *cli, job_files *files, frl_error *error) {
    *files = (job_files){.timeout_ms = frl_job_check_timeout_ms(&job->settings)};
    bool ok = true;
    for (int i = 0; ok && i < FRL_JOB_FILE_KINDS; i++) {
        if (job->files[i] < 0)
            continue;
        ok =
            frl_send_file(cli, &frl_job_file_kinds[i], job->files[i], &job->given_up, &files->sent[i], error);
        fastrl__v1__job_file__init(&files->files[i]);
        files->files[i].setting = (char *)frl_job_file_kinds[i].setting;
        files->files[i].upload_id = files->sent[i].id;
        files->list[files->count++] = &files->files[i];
        files->timeout_ms += files->sent[i].review_ms;
    }
    close_files(job); // a conversion's space is free before the job starts
    return ok;
}

// A job has its own copies by now.
static void discard_files(frl_cli *cli, job_files *files) {
    for (int i = 0; i < FRL_JOB_FILE_KINDS; i++)
        frl_discard_sent_file(cli, &files->sent[i]);
}

void frl_warn_of_checked_job(const char *name, const frl_settings *settings,
                             const Fastrl__V1__CheckResponse *reply) {
    if (!reply->needs)
        return;
    frl_spaces spaces = {0};
    frl_error ignored;
    if (reply->spaces && !frl_spaces_from_message(reply->spaces, &spaces, &ignored))
        spaces = (frl_spaces){0};
    const char *warnings[FRL_JOB_WARNINGS];
    size_t count = frl_job_warnings(settings, reply->needs->total_steps, &spaces, warnings);
    for (size_t i = 0; i < count; i++)
        frl_print(stderr, "warning: %s%s%s\n", name ? name : "", name ? ": " : "", warnings[i]);
}

const Fastrl__V1__Job *frl_job_request_submit(frl_job_request *job, frl_cli *cli, const char *run_dir,
                                              frl_error *error) {
    job_files files;
    const Fastrl__V1__Job *reply = NULL;
    if (send_files(job, cli, &files, error)) {
        Fastrl__V1__SubmitRequest request = FASTRL__V1__SUBMIT_REQUEST__INIT;
        request.job_yaml = job->yaml.data;
        request.run_dir = (char *)run_dir;
        request.files = files.list;
        request.n_files = files.count;
        request.name = (char *)job->name;
        request.resume = job->resume;
        reply = frl_cli_request_within(cli, "Submit", &request, files.timeout_ms, error);
    }
    for (size_t i = 0; reply && i < reply->n_warnings; i++)
        frl_print(stderr, "warning: %s\n", reply->warnings[i]);
    discard_files(cli, &files);
    return reply;
}

const Fastrl__V1__CheckResponse *frl_job_request_check(frl_job_request *job, frl_cli *cli,
                                                       const char *run_dir, frl_error *error) {
    job_files files;
    const Fastrl__V1__CheckResponse *reply = NULL;
    if (send_files(job, cli, &files, error)) {
        Fastrl__V1__CheckRequest request = FASTRL__V1__CHECK_REQUEST__INIT;
        request.job_yaml = job->yaml.data;
        request.run_dir = (char *)run_dir;
        request.files = files.list;
        request.n_files = files.count;
        request.resume = job->resume;
        reply = frl_cli_request_within(cli, "Check", &request, files.timeout_ms, error);
    }
    if (reply)
        frl_warn_of_checked_job(NULL, &job->settings, reply);
    discard_files(cli, &files);
    return reply;
}
