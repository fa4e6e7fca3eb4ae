#include "client/cli/job_request.h"

#include "client/cli/dataset.h"
#include "client/cli/dataset_path.h"
#include "client/cli/display/terminal.h"
#include "core/base/file.h"
#include "core/job/settings_output.h"
#include "core/job/trainer.h"
#include "proto/messages.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

bool frl_job_request_prepare(frl_job_request *job, const frl_cli *cli, frl_error *error) {
    *job = (frl_job_request){.dataset = -1};
    frl_job_arguments arguments = cli->options.job;
    arguments.path = cli->operand;
    arguments.assignments = cli->options.assignments.items;
    arguments.assignment_count = cli->options.assignments.count;
    if (!frl_job_resolve(&arguments, &job->settings, error))
        return false;

    char *source = job->settings.dataset.source;
    const char *job_file = frl_job_flags_give(&arguments, "dataset") ? NULL : arguments.path;
    if (source[0] && (!frl_dataset_locate(source, job_file, error) ||
                      (job->dataset = frl_dataset_load(&job->settings, error)) < 0))
        return false;
    return frl_settings_write_yaml(&job->settings, NULL, 0, &job->yaml, error);
}

static void close_files(frl_job_request *job) {
    if (job->dataset >= 0)
        close(job->dataset);
    job->dataset = -1;
}

void frl_job_request_free(frl_job_request *job) {
    close_files(job);
    frl_buffer_free(&job->yaml);
}

// Points into itself, so it is filled in place.
typedef struct {
    char upload_id[FRL_MAX_NAME_BYTES]; // empty until the daemon holds something
    Fastrl__V1__JobFile file, *list[1];
    size_t count;
    uint64_t timeout_ms; // for the call that names them, in which the daemon reads them through
} job_files;

static bool upload(const frl_job_request *job, frl_cli *cli, job_files *files, frl_error *error) {
    struct stat status;
    if (fstat(job->dataset, &status) != 0)
        return frl_fail(error, FRL_IO_FAILED, "cannot read the dataset: %s", frl_errno_text(errno));
    void *piece = malloc(FRL_MAX_FILE_PIECE_BYTES);
    Fastrl__V1__UploadRequest request = FASTRL__V1__UPLOAD_REQUEST__INIT;
    request.upload_id = files->upload_id;
    request.size_bytes = (uint64_t)status.st_size;
    files->timeout_ms += request.size_bytes / FRL_REVIEWED_BYTES_PER_MS;
    bool ok = piece || frl_fail(error, FRL_NO_MEMORY, "out of memory for an upload");
    for (; ok && request.offset < request.size_bytes; request.offset += request.data.len) {
        ssize_t size = pread(job->dataset, piece, FRL_MAX_FILE_PIECE_BYTES, (off_t)request.offset);
        if (size <= 0) {
            ok = frl_fail(error, FRL_IO_FAILED, "cannot read the dataset: %s",
                          size < 0 ? frl_errno_text(errno) : "it has become shorter");
            break;
        }
        request.data = frl_bytes_field(piece, (size_t)size);
        const Fastrl__V1__UploadResponse *reply = frl_cli_request(cli, "Upload", &request, error);
        if ((ok = reply != NULL))
            snprintf(files->upload_id, sizeof files->upload_id, "%s", reply->upload_id);
        if (ok && job->given_up)
            ok = frl_fail(error, FRL_CANCELLED,
                          "cancelled while the dataset was being sent; no job was started");
    }
    free(piece);
    return ok;
}

static bool send_files(frl_job_request *job, frl_cli *cli, job_files *files, frl_error *error) {
    *files = (job_files){.file = FASTRL__V1__JOB_FILE__INIT,
                         .list = {&files->file},
                         .count = job->dataset >= 0,
                         .timeout_ms = FRL_REQUEST_TIMEOUT_MS};
    files->file.setting = "dataset";
    files->file.upload_id = files->upload_id;
    bool sent = job->dataset < 0 || upload(job, cli, files, error);
    close_files(job); // a conversion's space is free before the job starts
    return sent;
}

// A job has its own copy by now. If this fails, the daemon drops the upload later by itself.
static void discard_files(frl_cli *cli, job_files *files) {
    if (!files->upload_id[0])
        return;
    frl_arena kept = cli->reply;
    cli->reply = (frl_arena){0};
    Fastrl__V1__DiscardUploadRequest request = FASTRL__V1__DISCARD_UPLOAD_REQUEST__INIT;
    request.upload_id = files->upload_id;
    frl_error ignored;
    frl_cli_request(cli, "DiscardUpload", &request, &ignored);
    frl_arena_free(&cli->reply);
    cli->reply = kept;
}

static void warn(const frl_job_request *job, int64_t total_steps) {
    const char *warning = frl_job_warning(&job->settings, total_steps);
    if (warning)
        frl_print(stderr, "warning: %s\n", warning);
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
        reply = frl_cli_request_within(cli, "Submit", &request, files.timeout_ms, error);
    }
    if (reply)
        warn(job, reply->total_steps);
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
        reply = frl_cli_request_within(cli, "Check", &request, files.timeout_ms, error);
    }
    if (reply && reply->needs)
        warn(job, reply->needs->total_steps);
    discard_files(cli, &files);
    return reply;
}
