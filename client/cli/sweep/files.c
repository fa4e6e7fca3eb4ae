#include "client/cli/sweep/files.h"

#include "client/cli/job_env.h"

#include <string.h>
#include <unistd.h>

frl_sweep_file *frl_sweep_files_find(frl_sweep_files *files, const frl_job_file_kind *kind,
                                     frl_settings *settings) {
    for (frl_sweep_file *file = files->items; file < files->items + files->count; file++)
        if (file->kind == kind && strcmp(frl_job_file_source(kind, &file->point->settings),
                                         frl_job_file_source(kind, settings)) == 0)
            return file;
    return NULL;
}

static bool blame(const frl_sweep_point *point, const frl_job_file_kind *kind, frl_error *error) {
    const frl_yaml *place = frl_yaml_find(&point->values, kind->setting);
    place = place ? place : frl_yaml_find(point->file, kind->setting);
    place = place ? place : point->place;
    frl_error_prefix(error, "%s:%d", place->source, place->line);
    return false;
}

static bool locate(frl_sweep_files *files, frl_sweep_point *point, const frl_job_file_kind *kind,
                   const char *path, frl_error *error) {
    char *source = frl_job_file_source(kind, &point->settings);
    if (!frl_job_has_file(kind, &point->settings))
        return true;
    if (!kind->locate(source, path, error))
        return false;
    memset(source + strlen(source), 0, FRL_MAX_PATH_BYTES - strlen(source)); // points are compared as bytes
    if (frl_sweep_files_find(files, kind, &point->settings))
        return true;
    if (files->count == FRL_MAX_SWEEP_FILES)
        return frl_fail(error, FRL_BAD_INPUT, "more files than a sweep's limit of %d; split it into several",
                        FRL_MAX_SWEEP_FILES);
    files->items[files->count++] = (frl_sweep_file){.kind = kind, .point = point};
    return true;
}

// Jobs that exist already are compared with the task as it is now.
static bool hash_task(frl_sweep_files *files, frl_sweep_point *point, frl_error *error) {
    const frl_sweep_file *task =
        frl_sweep_files_find(files, &frl_job_file_kinds[FRL_TASK_FILE], &point->settings);
    if (task && task->point != point)
        memcpy(point->settings.task_version, task->point->settings.task_version,
               sizeof point->settings.task_version);
    frl_buffer bundle = {0};
    bool hashed = !task || task->point != point || frl_job_env_pack(&point->settings, &bundle, error);
    frl_buffer_free(&bundle);
    return hashed;
}

bool frl_sweep_files_locate(frl_sweep_files *files, frl_sweep *sweep, const char *path, bool over_tcp,
                            frl_error *error) {
    const frl_job_file_kind *env = &frl_job_file_kinds[FRL_TASK_FILE];
    for (frl_sweep_point *point = sweep->points; point < sweep->points + sweep->point_count; point++) {
        if (!frl_job_env_settle(&point->settings, &(frl_job_arguments){.path = path}, over_tcp, error))
            return blame(point, env, error);
        for (int i = 0; i < FRL_JOB_FILE_KINDS; i++)
            if (!locate(files, point, &frl_job_file_kinds[i], path, error))
                return blame(point, &frl_job_file_kinds[i], error);
        if (!hash_task(files, point, error))
            return blame(point, env, error);
    }
    return frl_sweep_check_distinct(sweep, error);
}

bool frl_sweep_file_send(frl_sweep_file *file, frl_cli *cli, const bool *given_up, frl_error *error) {
    if (file->sent.id[0])
        return true;
    int descriptor = file->kind->open(&file->point->settings, error);
    if (descriptor < 0)
        return blame(file->point, file->kind, error);
    bool sent = frl_send_file(cli, file->kind, descriptor, given_up, &file->sent, error);
    close(descriptor);
    if (!sent)
        frl_discard_sent_file(cli, &file->sent);
    return sent;
}

void frl_sweep_files_discard(frl_sweep_files *files, frl_cli *cli) {
    for (int i = 0; i < files->count; i++)
        frl_discard_sent_file(cli, &files->items[i].sent);
}
