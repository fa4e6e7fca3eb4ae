#include "client/cli/job_env.h"

#include "client/cli/dataset_path.h"
#include "core/base/file.h"
#include "core/base/utf8.h"
#include "core/env/task_pack.h"
#include "core/job/env_settings.h"
#include "core/job/recorded_job.h"
#include "core/job/run_dir.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define SAVED_ENV_FILE "fastrl-env.pkl" // see client/python/fastrl/saved_env.py

// Unused bytes are zero, because a sweep compares settings as bytes.
static bool keep(char *field, size_t capacity, const char *text, const char *setting, frl_error *error) {
    if (strlen(text) >= capacity)
        return frl_fail(error, FRL_BAD_INPUT, "%s takes %zu bytes with absolute paths, and the limit is %zu",
                        setting, strlen(text), capacity - 1);
    if (!frl_utf8_valid(text, strlen(text)))
        return frl_fail(error, FRL_BAD_INPUT, "%s %s: the path is not UTF-8; move it", setting, text);
    memset(field, 0, capacity);
    memcpy(field, text, strlen(text) + 1);
    return true;
}

// Without the "/." that a relative path leaves.
static bool make_absolute(const char *source, const char *job_file, char path[FRL_MAX_PATH_BYTES],
                          frl_error *error) {
    if (!frl_path_from_job_file(source, job_file, path, error))
        return false;
    char *end = path;
    for (const char *c = path; *c; c++) {
        if (c[0] == '/' && c[1] == '.' && (c[2] == '/' || !c[2]))
            c++;
        else
            *end++ = *c;
    }
    end[end == path] = '\0';
    return true;
}

static bool locate(char field[FRL_MAX_PATH_BYTES], const char *source, const char *setting,
                   const char *job_file, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    return make_absolute(source, job_file, path, error) &&
           keep(field, FRL_MAX_PATH_BYTES, path, setting, error);
}

bool frl_job_env_locate(char env[FRL_MAX_PATH_BYTES], const char *job_file, frl_error *error) {
    const char *source = frl_env_path(env);
    char path[FRL_MAX_PATH_BYTES];
    char id[2 * FRL_MAX_PATH_BYTES];
    if (!source || !make_absolute(source, job_file, path, error))
        return !source;
    snprintf(id, sizeof id, "%.*s%s", (int)(source - env), env, path);
    return keep(env, FRL_MAX_PATH_BYTES, id, "env", error);
}

// Python.

// No link is followed, since a venv's interpreter is one, and finds its packages by its own path.
static bool find_on_path(const char *name, char found[FRL_MAX_PATH_BYTES]) {
    for (const char *rest = getenv("PATH"); rest; rest = strchr(rest, ':') ? strchr(rest, ':') + 1 : NULL) {
        int length = (int)strcspn(rest, ":");
        struct stat status;
        if (snprintf(found, FRL_MAX_PATH_BYTES, "%.*s/%s", FRL_MAX(length, 1), length ? rest : ".", name) <
                FRL_MAX_PATH_BYTES &&
            access(found, X_OK) == 0 && stat(found, &status) == 0 && S_ISREG(status.st_mode))
            return true;
    }
    return false;
}

// A name that is not on the PATH stays, for the actor to report.
static bool settle_python(frl_settings *settings, const char *job_file, frl_error *error) {
    const char *preferred = getenv("FASTRL_PYTHON");
    char name[FRL_MAX_PATH_BYTES];
    char found[FRL_MAX_PATH_BYTES];
    bool given = settings->python[0];
    snprintf(name, sizeof name, "%s",
             given                     ? settings->python
             : preferred && *preferred ? preferred
                                       : "python3");
    if (strchr(name, '/'))
        return locate(settings->python, name, "python", given ? job_file : NULL, error);
    return find_on_path(name, found) ? locate(settings->python, found, "python", NULL, error)
                                     : keep(settings->python, sizeof settings->python, name, "python", error);
}

static bool keep_python_path(frl_settings *settings, frl_buffer *folders, frl_error *error) {
    bool kept = folders->failed ? frl_fail(error, FRL_NO_MEMORY, "out of memory for python_path")
                                : keep(settings->python_path, sizeof settings->python_path,
                                       folders->data ? folders->data : "", "python_path", error);
    frl_buffer_free(folders);
    return kept;
}

static bool settle_python_path(frl_settings *settings, const char *job_file, frl_error *error) {
    bool given = settings->python_path[0];
    frl_buffer folders = {0};
    for (const char *rest = given ? settings->python_path : getenv("PYTHONPATH"); rest && *rest;) {
        int length = (int)strcspn(rest, ":");
        char source[FRL_MAX_PATH_BYTES];
        char path[FRL_MAX_PATH_BYTES];
        snprintf(source, sizeof source, "%.*s", FRL_MAX(length, 1), length ? rest : ".");
        if (!make_absolute(source, given ? job_file : NULL, path, error)) {
            frl_buffer_free(&folders);
            return false;
        }
        frl_buffer_printf(&folders, "%s%s", folders.size > 0 ? ":" : "", path);
        rest += length + (rest[length] == ':');
    }
    return keep_python_path(settings, &folders, error);
}

bool frl_job_env_add_run_folder(frl_settings *settings, const char *file_in_run, frl_error *error) {
    char folder[FRL_MAX_PATH_BYTES];
    if (!make_absolute(SAVED_ENV_FILE, file_in_run, folder, error))
        return false;
    if (frl_env_kind_of(settings->env) != FRL_ENV_PYTHON || access(folder, F_OK) != 0)
        return true;
    *strrchr(folder, '/') = '\0';
    size_t length = strcspn(settings->python_path, ":");
    if (length == strlen(folder) && strncmp(settings->python_path, folder, length) == 0)
        return true;
    frl_buffer folders = {0};
    frl_buffer_printf(&folders, "%s%s%s", folder, settings->python_path[0] ? ":" : "", settings->python_path);
    return keep_python_path(settings, &folders, error);
}

static const char *file_of(const frl_job_arguments *arguments, const char *setting) {
    return frl_job_flags_give(arguments, setting) ? NULL : arguments->path;
}

void frl_job_env_forget_missing(frl_settings *recorded) {
    if (strchr(recorded->python, '/') && access(recorded->python, X_OK) != 0)
        memset(recorded->python, 0, sizeof recorded->python);
    if (access(recorded->working_dir, X_OK) != 0)
        memset(recorded->working_dir, 0, sizeof recorded->working_dir);
}

// Whether the job is a run's own job.yaml, with the places that the client filled in back then.
static bool has_recorded_places(const frl_job_arguments *arguments) {
    const char *name = arguments->path && strrchr(arguments->path, '/') ? strrchr(arguments->path, '/') + 1
                                                                        : arguments->path;
    char folder[FRL_MAX_PATH_BYTES];
    frl_settings recorded;
    frl_error none;
    return name && strcmp(name, FRL_RUN_JOB_FILE) == 0 && file_of(arguments, "python") &&
           file_of(arguments, "working_dir") && make_absolute(".", arguments->path, folder, &none) &&
           frl_recorded_job_read(folder, &recorded, &none);
}

bool frl_job_env_settle(frl_settings *settings, const frl_job_arguments *arguments, bool over_tcp,
                        frl_error *error) {
    const char *env_file = file_of(arguments, "env");
    if (over_tcp && frl_env_names_code(settings->env))
        return frl_settings_confine(settings, error);
    if (frl_env_names_code(settings->env) && has_recorded_places(arguments))
        frl_job_env_forget_missing(settings);
    if (!frl_job_env_locate(settings->env, env_file, error))
        return false;
    bool has_folder = settings->working_dir[0];
    if (frl_env_names_code(settings->env) &&
        !locate(settings->working_dir, has_folder ? settings->working_dir : ".", "working_dir",
                has_folder ? file_of(arguments, "working_dir") : NULL, error))
        return false;
    return frl_env_kind_of(settings->env) != FRL_ENV_PYTHON ||
           (settle_python(settings, file_of(arguments, "python"), error) &&
            settle_python_path(settings, file_of(arguments, "python_path"), error) &&
            (!env_file || frl_job_env_add_run_folder(settings, env_file, error)));
}

// Bundles.

bool frl_job_env_pack(frl_settings *settings, frl_buffer *bundle, frl_error *error) {
    return frl_task_pack(settings->env, bundle, error) &&
           frl_task_version_of(bundle, settings->task_version, error);
}

bool frl_job_env_read_bundle(const frl_settings *settings, const char *file_in_run, frl_buffer *bundle,
                             frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    char version[sizeof settings->task_version];
    if (!frl_path_from_job_file(FRL_RUN_TASK_FILE, file_in_run, path, error) ||
        !frl_file_read(path, FRL_MAX_BUNDLE_BYTES, bundle, error))
        return false;
    if (frl_task_version_of(bundle, version, error) &&
        (strcmp(version, settings->task_version) == 0 ||
         frl_fail(error, FRL_BAD_INPUT, "it is not the task that " FRL_RUN_JOB_FILE " records")))
        return true;
    return frl_fail(error, FRL_BAD_INPUT, "%s: %s; put back the run's own, or name a task file with --env",
                    path, error->message);
}
