#include "server/submitted_files.h"

#include "core/env/spec.h"

#include <string.h>

static bool hold_one(frl_submitted_files *files, frl_uploads *uploads, const Fastrl__V1__JobFile *file,
                     const frl_settings *settings, frl_error *error) {
    frl_upload_file **place = NULL;
    if (strcmp(file->setting, "dataset") == 0 && settings->dataset.source[0])
        place = &files->dataset;
    else if (strcmp(file->setting, "init_from") == 0 && settings->init_from[0])
        place = &files->init_policy;
    else if (strcmp(file->setting, "env") == 0 && frl_env_kind_of(settings->env) == FRL_ENV_TASK)
        place = &files->bundle;
    if (!place || *place)
        return frl_fail(error, FRL_BAD_INPUT,
                        "`files` has one for \"%.64s\", and the job's settings name no such file, or it is "
                        "there twice; remove it, or add the setting",
                        file->setting);
    return (*place = frl_uploads_hold(uploads, file->upload_id, error)) != NULL;
}

bool frl_submitted_files_hold(frl_submitted_files *files, frl_uploads *uploads,
                              const Fastrl__V1__SubmitRequest *job, const frl_settings *settings,
                              frl_error *error) {
    *files = (frl_submitted_files){0};
    bool ok = true;
    for (size_t i = 0; ok && i < job->n_files; i++)
        ok = hold_one(files, uploads, job->files[i], settings, error);
    if (ok && settings->dataset.source[0] && !files->dataset)
        ok = frl_fail(error, FRL_BAD_INPUT,
                      "the job has a dataset, and the daemon opens no path that a job names; send the file "
                      "with Upload, and list it in `files`");
    if (ok && frl_env_kind_of(settings->env) == FRL_ENV_TASK && !files->bundle)
        ok = frl_fail(
            error, FRL_BAD_INPUT,
            "the job's env is a task file, and the daemon opens no path that a job names; submit it with "
            "fastrl-client, or send its bundle with Upload and list it in `files` as \"env\"");
    if (!ok)
        frl_submitted_files_release(files);
    return ok;
}

void frl_submitted_files_release(frl_submitted_files *files) {
    frl_upload_release(files->dataset);
    frl_upload_release(files->init_policy);
    frl_upload_release(files->bundle);
    *files = (frl_submitted_files){0};
}
