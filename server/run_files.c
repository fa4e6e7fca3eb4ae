#include "server/run_files.h"

#include "core/base/file.h"
#include "core/base/rng.h"
#include "core/job/run_dir.h"
#include "proto/messages.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static bool locate(const char *run_path, const char *name, char path[FRL_MAX_PATH_BYTES], struct stat *info,
                   frl_error *error) {
    if (frl_is_run_file_name(name) && !strchr(name, '/') &&
        frl_path_join(path, FRL_MAX_PATH_BYTES, run_path, name, error) && lstat(path, info) == 0 &&
        S_ISREG(info->st_mode))
        return true;
    return frl_fail(error, FRL_NOT_FOUND, "the run in %s has no file \"%.200s\"", run_path, name);
}

typedef struct {
    frl_buffer bytes;
    struct stat info;
} file_piece;

static bool read_from(int descriptor, uint64_t offset, size_t max_bytes, file_piece *piece) {
    if (fstat(descriptor, &piece->info) != 0)
        return false;
    uint64_t file_bytes = (uint64_t)piece->info.st_size;
    if (offset >= file_bytes)
        return true;
    size_t size = FRL_MIN(max_bytes, file_bytes - offset);
    void *data = frl_buffer_extend(&piece->bytes, size);
    ssize_t count = data ? pread(descriptor, data, size, (off_t)offset) : -1;
    piece->bytes.size = count < 0 ? 0 : (size_t)count;
    return count >= 0;
}

static bool read_piece(const char *run_path, const char *name, uint64_t offset, size_t max_bytes,
                       file_piece *piece, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    if (!locate(run_path, name, path, &piece->info, error))
        return false;
    int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool done = descriptor >= 0 && read_from(descriptor, offset, max_bytes, piece);
    if (!done)
        frl_error_set(error, FRL_IO_FAILED, "cannot read %s: %s", path, frl_errno_text(errno));
    if (descriptor >= 0)
        close(descriptor);
    return done;
}

// A file system may give a replacement the number of an earlier file, so the time counts too, for the files
// that are replaced and never appended to.
static uint64_t generation_of(const char *name, const struct stat *info) {
    bool replaced = strcmp(name, FRL_RUN_POLICY_FILE) == 0 || strcmp(name, FRL_RUN_BEST_FILE) == 0;
    uint64_t written_ns = (uint64_t)info->st_mtim.tv_sec * 1000000000U + (uint64_t)info->st_mtim.tv_nsec;
    return frl_derive(info->st_ino, replaced ? written_ns : 0);
}

void frl_run_files_read(frl_call *call, const char *run_path, const Fastrl__V1__ReadFileRequest *request) {
    file_piece piece = {0};
    frl_error error;
    size_t max_bytes = frl_page_size(request->max_bytes, FRL_MAX_FILE_PIECE_BYTES);
    if (read_piece(run_path, request->path, request->offset, max_bytes, &piece, &error)) {
        Fastrl__V1__ReadFileResponse response = FASTRL__V1__READ_FILE_RESPONSE__INIT;
        response.data = frl_bytes_field(piece.bytes.data, piece.bytes.size);
        response.size_bytes = piece.info.st_size;
        response.generation = generation_of(request->path, &piece.info);
        frl_call_reply(call, &response);
    } else {
        frl_call_finish(call, &error);
    }
    frl_buffer_free(&piece.bytes);
}

void frl_run_files_log(frl_call *call, const char *run_path, const Fastrl__V1__LogsRequest *request) {
    file_piece piece = {0};
    frl_error error;
    if (read_piece(run_path, FRL_RUN_LOG_FILE, request->offset, FRL_MAX_FILE_PIECE_BYTES, &piece, &error)) {
        Fastrl__V1__LogsResponse response = FASTRL__V1__LOGS_RESPONSE__INIT;
        response.text = frl_bytes_field(piece.bytes.data, piece.bytes.size);
        response.next_offset = request->offset + piece.bytes.size;
        response.more = response.next_offset < (uint64_t)piece.info.st_size;
        frl_call_reply(call, &response);
    } else {
        frl_call_finish(call, &error);
    }
    frl_buffer_free(&piece.bytes);
}

static int is_run_entry(const struct dirent *entry) {
    return frl_is_run_file_name(entry->d_name);
}

void frl_run_files_list(frl_call *call, const char *run_path) {
    struct dirent **entries = NULL;
    int count = scandir(run_path, &entries, is_run_entry, alphasort);
    if (count < 0) {
        frl_call_refuse(call, FRL_STATUS_NOT_FOUND, "cannot list %s: %s", run_path, frl_errno_text(errno));
        return;
    }
    Fastrl__V1__FileInfo files[FRL_MAX_RUN_FILES];
    Fastrl__V1__FileInfo *listed[FRL_MAX_RUN_FILES];
    Fastrl__V1__ListFilesResponse response = FASTRL__V1__LIST_FILES_RESPONSE__INIT;
    response.files = listed;
    for (int i = 0; i < count && response.n_files < FRL_MAX_RUN_FILES; i++) {
        char path[FRL_MAX_PATH_BYTES];
        struct stat info;
        frl_error absent;
        if (!locate(run_path, entries[i]->d_name, path, &info, &absent))
            continue;
        Fastrl__V1__FileInfo *file = &files[response.n_files];
        fastrl__v1__file_info__init(file);
        file->path = entries[i]->d_name;
        file->size_bytes = info.st_size;
        listed[response.n_files++] = file;
    }
    frl_call_reply(call, &response);
    for (int i = 0; i < count; i++)
        free(entries[i]);
    free(entries);
}

static bool is_wanted(const Fastrl__V1__MetricsRequest *request, const char *name) {
    for (size_t i = 0; i < request->n_names; i++)
        if (strcmp(request->names[i], name) == 0)
            return true;
    return request->n_names == 0;
}

static bool reply_with_page(frl_call *call, const Fastrl__V1__MetricsRequest *request,
                            const frl_metrics_page *page, frl_error *error) {
    frl_arena memory = {0};
    Fastrl__V1__MetricPoint *points = FRL_NEW(&memory, Fastrl__V1__MetricPoint, page->count);
    Fastrl__V1__MetricsResponse response = FASTRL__V1__METRICS_RESPONSE__INIT;
    response.points = FRL_NEW(&memory, Fastrl__V1__MetricPoint *, page->count);
    response.next_cursor = page->next_offset;
    response.more = page->more;
    bool allocated = !memory.failed;
    for (int i = 0; allocated && i < page->count; i++) {
        const frl_metric *row = &page->rows[i];
        if (!is_wanted(request, row->name))
            continue;
        fastrl__v1__metric_point__init(&points[i]);
        points[i].step = row->step;
        points[i].seconds = row->seconds;
        points[i].name = (char *)row->name;
        points[i].value = row->value;
        response.points[response.n_points++] = &points[i];
    }
    if (allocated)
        frl_call_reply(call, &response);
    frl_arena_free(&memory);
    return allocated || frl_fail(error, FRL_NO_MEMORY, "no memory for a page of metrics");
}

void frl_run_files_metrics(frl_call *call, const char *run_path, const Fastrl__V1__MetricsRequest *request) {
    if (request->n_names > FRL_MAX_METRIC_NAMES) {
        frl_call_refuse(call, FRL_STATUS_INVALID_ARGUMENT, "ask for at most %d names, or for none to get all",
                        FRL_MAX_METRIC_NAMES);
        return;
    }
    char path[FRL_MAX_PATH_BYTES];
    struct stat info;
    frl_metrics_page page = {0};
    frl_error error;
    int max_rows = (int)frl_page_size(request->page_size, FRL_MAX_METRICS_PAGE_ROWS);
    if (!locate(run_path, FRL_RUN_METRICS_FILE, path, &info, &error) ||
        !frl_metrics_csv_read(path, request->cursor, max_rows, &page, &error) ||
        !reply_with_page(call, request, &page, &error))
        frl_call_finish(call, &error);
    frl_metrics_page_free(&page);
}
