#include "client/cli/dataset_path.h"

#include "core/base/file.h"
#include "core/base/utf8.h"
#include "core/job/run_dir.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

// Also true where the system will not say, so that opening it gives the reason.
static bool may_exist(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

static bool absolute_in(const char *folder, const char *name, char path[FRL_MAX_PATH_BYTES],
                        frl_error *error) {
    char joined[FRL_MAX_PATH_BYTES];
    return frl_path_join(joined, sizeof joined, folder, name, error) &&
           frl_path_absolute(joined, path, error);
}

static bool is_relative(const char *source) {
    return source[0] != '/' && strncmp(source, "~/", 2) != 0;
}

bool frl_path_from_job_file(const char *source, const char *job_file, char path[FRL_MAX_PATH_BYTES],
                            frl_error *error) {
    const char *slash = is_relative(source) && job_file ? strrchr(job_file, '/') : NULL;
    char folder[FRL_MAX_PATH_BYTES] = "";
    if (slash)
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - job_file) + 1, job_file);
    return absolute_in(folder, source, path, error);
}

bool frl_dataset_locate(char source[FRL_MAX_PATH_BYTES], const char *job_file, frl_error *error) {
    const char *minari = getenv("MINARI_DATASETS_PATH");
    char as_path[FRL_MAX_PATH_BYTES];
    char as_id[FRL_MAX_PATH_BYTES];
    if (!frl_path_from_job_file(source, job_file, as_path, error))
        return false;

    const char *found = as_path;
    if (!may_exist(as_path)) {
        if (!is_relative(source) || source[0] == '.')
            return frl_fail(error, FRL_NOT_FOUND, "dataset %s: no such file or folder; check the path",
                            as_path);
        if (!absolute_in(minari && *minari ? minari : "~/.minari/datasets", source, as_id, error))
            return false;
        if (!may_exist(found = as_id))
            return frl_fail(error, FRL_NOT_FOUND,
                            "dataset %s: there is no %s, nor a Minari dataset at %s; check the path, or get "
                            "it with `minari download`",
                            source, as_path, as_id);
    }
    if (!frl_utf8_valid(found, strlen(found)))
        return frl_fail(error, FRL_BAD_INPUT, "dataset %s: the path is not UTF-8; move it", found);
    snprintf(source, FRL_MAX_PATH_BYTES, "%s", found);
    return true;
}

static bool holds(const char *folder, const char *name, char path[FRL_MAX_PATH_BYTES]) {
    frl_error too_long;
    return frl_path_join(path, FRL_MAX_PATH_BYTES, folder, name, &too_long) && may_exist(path);
}

// Names the format of a Minari folder that has no HDF5 file. NULL if there is no sign of one.
static const char *other_storage(const char *folder) {
    static const char *const signs[][2] = {{"\"data_format\": \"arrow\"", "arrow"},
                                           {"\"data_format\": \"parquet\"", "parquet"}};
    char path[FRL_MAX_PATH_BYTES];
    frl_buffer text = {0};
    frl_error unreadable;
    const char *storage = NULL;
    if ((holds(folder, "data/metadata.json", path) || holds(folder, "metadata.json", path)) &&
        frl_file_read(path, FRL_MAX_MINARI_METADATA_BYTES, &text, &unreadable))
        for (size_t i = 0; text.data && i < FRL_COUNT(signs); i++)
            storage = strstr(text.data, signs[i][0]) ? signs[i][1] : storage;
    frl_buffer_free(&text);
    return storage;
}

bool frl_dataset_find_file(const char *source, char file[FRL_MAX_PATH_BYTES], frl_error *error) {
    struct stat status;
    if (stat(source, &status) != 0 || !S_ISDIR(status.st_mode))
        return frl_path_join(file, FRL_MAX_PATH_BYTES, "", source, error);
    if (holds(source, FRL_RUN_DATASET_FILE, file) || holds(source, "data/main_data.hdf5", file) ||
        holds(source, "main_data.hdf5", file))
        return true;
    const char *storage = other_storage(source);
    if (storage)
        return frl_fail(error, FRL_BAD_INPUT,
                        "this Minari dataset is in the %s format, and fastrl reads only hdf5; save it with "
                        "data_format=\"hdf5\"",
                        storage);
    if (holds(source, FRL_RUN_JOB_FILE, file))
        return frl_fail(error, FRL_BAD_INPUT,
                        "this run has no " FRL_RUN_DATASET_FILE
                        "; a job with save_dataset: true writes it when it ends");
    return frl_fail(error, FRL_BAD_INPUT,
                    "the folder has neither a run's " FRL_RUN_DATASET_FILE
                    " nor Minari's data/main_data.hdf5; name one that has, or an HDF5 file");
}
