#include "core/job/run_dir.h"

#include "core/base/file.h"
#include "core/base/limits.h"
#include "core/base/system.h"
#include "core/base/utf8.h"
#include "core/format/tensorboard.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define EVENTS_PREFIX "events.out.tfevents."

// A file that only grows.
typedef struct {
    char path[PATH_MAX];
    int descriptor;
    off_t whole_bytes; // written, up to the end of a record
    frl_buffer pending;
    bool broken; // a write failed, and more would leave a gap
} stream;

enum { METRICS, EVENTS, LOG, STREAMS };

struct frl_run_dir {
    char path[PATH_MAX];
    int directory;         // open, so that policies are still saved after the folder has been renamed
    pthread_mutex_t mutex; // guards what follows
    stream streams[STREAMS];
    frl_error failure; // the first one
};

static struct timespec wall_clock(void) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return now;
}

static double wall_seconds(void) {
    struct timespec now = wall_clock();
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Writing.

static void drain(frl_run_dir *run, stream *s) {
    errno = ENOMEM; // the cause, if it is the buffer that failed
    if (!s->broken &&
        (s->pending.failed || !frl_write_all(s->descriptor, s->pending.data, s->pending.size))) {
        int cause = errno;
        s->broken = true;
        bool torn = ftruncate(s->descriptor, s->whole_bytes) != 0;
        if (run->failure.code == FRL_OK)
            frl_error_set(&run->failure, FRL_IO_FAILED,
                          "cannot write %s: %s%s; make room, or use another folder", s->path,
                          frl_errno_text(cause), torn ? ", and its last record may be torn" : "");
    }
    s->whole_bytes += (off_t)s->pending.size;
    frl_buffer_clear(&s->pending);
}

void frl_run_dir_add_metric(frl_run_dir *run, const frl_metric *metric) {
    pthread_mutex_lock(&run->mutex);
    frl_metrics_csv_write(&run->streams[METRICS].pending, metric);
    frl_tensorboard_write_scalar(&run->streams[EVENTS].pending, wall_seconds(), metric->step, metric->name,
                                 (float)metric->value);
    for (int i = METRICS; i <= EVENTS; i++)
        if (run->streams[i].pending.size >= FRL_RUN_BUFFER_BYTES)
            drain(run, &run->streams[i]);
    pthread_mutex_unlock(&run->mutex);
}

// Later lines of a message are indented, so that only an entry starts with a time. Other control
// characters could drive the terminal that shows the log.
static void write_log_entry(frl_buffer *out, const char *message) {
    struct timespec now = wall_clock();
    struct tm utc;
    char time_text[32];
    strftime(time_text, sizeof time_text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&now.tv_sec, &utc));
    frl_buffer_printf(out, "%s.%03ldZ ", time_text, now.tv_nsec / 1000000);
    for (const char *c = message; c[strspn(c, "\r\n")]; c++) {
        bool control = ((unsigned char)*c < ' ' && *c != '\t') || *c == 0x7F;
        if (*c == '\n')
            frl_buffer_printf(out, "\n    ");
        else if (*c != '\r')
            frl_buffer_append(out, control ? "?" : c, 1);
    }
    frl_buffer_append(out, "\n", 1);
}

void frl_run_dir_log(frl_run_dir *run, const char *format, ...) {
    char message[FRL_MAX_LOG_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    frl_utf8_repair_in_place(message);

    pthread_mutex_lock(&run->mutex);
    write_log_entry(&run->streams[LOG].pending, message);
    drain(run, &run->streams[LOG]);
    pthread_mutex_unlock(&run->mutex);
}

bool frl_run_dir_flush(frl_run_dir *run, frl_error *error) {
    pthread_mutex_lock(&run->mutex);
    for (int i = 0; i < STREAMS; i++)
        drain(run, &run->streams[i]);
    bool ok = run->failure.code == FRL_OK;
    if (!ok)
        *error = run->failure;
    pthread_mutex_unlock(&run->mutex);
    return ok;
}

void frl_run_dir_locate(const frl_run_dir *run, char folder[FRL_MAX_PATH_BYTES]) {
    if (!frl_system_descriptor_path(run->directory, folder))
        snprintf(folder, FRL_MAX_PATH_BYTES, "%s", run->path);
}

static bool locate_file(const frl_run_dir *run, const char *name, char path[PATH_MAX], frl_error *error) {
    char folder[FRL_MAX_PATH_BYTES];
    frl_run_dir_locate(run, folder);
    return frl_path_join(path, PATH_MAX, folder, name, error);
}

// By now a folder that cannot be written is no longer a matter of bad input.
static bool fail_to_save(frl_error *error) {
    error->code = FRL_IO_FAILED;
    return false;
}

bool frl_run_dir_save(frl_run_dir *run, const char *name, const void *data, size_t size, frl_error *error) {
    char path[PATH_MAX];
    return (locate_file(run, name, path, error) && frl_file_replace(path, data, size, error)) ||
           fail_to_save(error);
}

bool frl_run_dir_save_with(frl_run_dir *run, const char *name,
                           bool (*fill)(void *context, int descriptor, frl_error *error), void *context,
                           frl_error *error) {
    char path[PATH_MAX];
    return (locate_file(run, name, path, error) && frl_file_replace_with(path, fill, context, error)) ||
           fail_to_save(error);
}

// Opening and closing.

static bool fail_in_use(const char *path, const char *name, frl_error *error) {
    return frl_fail(
        error, FRL_BAD_INPUT,
        "%s already holds a run, or a file that a run would replace (%s); choose another folder, or "
        "move that one away",
        path, name);
}

static bool fail_to_open(const frl_run_dir *run, frl_error *error) {
    int cause = errno;
    bool exhausted = cause == ENOSPC || cause == EDQUOT || cause == EMFILE || cause == ENFILE;
    return frl_fail(error, exhausted ? FRL_IO_FAILED : FRL_BAD_INPUT, "cannot write in %s: %s; %s", run->path,
                    frl_errno_text(cause), exhausted ? "free some, then try again" : "choose another folder");
}

bool frl_is_run_file_name(const char *name) {
    static const char *const names[] = {FRL_RUN_JOB_FILE,    FRL_RUN_METRICS_FILE, FRL_RUN_LOG_FILE,
                                        FRL_RUN_POLICY_FILE, FRL_RUN_BEST_FILE,    FRL_RUN_DATASET_FILE};
    for (size_t i = 0; i < FRL_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return strncmp(name, EVENTS_PREFIX, strlen(EVENTS_PREFIX)) == 0;
}

bool frl_run_dir_check_unused(const char *path, frl_error *error) {
    DIR *directory = opendir(path);
    if (!directory)
        return (errno == ENOENT && path[0]) ||
               frl_fail(error, FRL_BAD_INPUT,
                        "cannot use \"%s\" as a run directory: %s; choose another folder", path,
                        frl_errno_text(errno));
    const struct dirent *entry = readdir(directory);
    while (entry && !frl_is_run_file_name(entry->d_name))
        entry = readdir(directory);
    bool unused = !entry || fail_in_use(path, entry->d_name, error);
    closedir(directory);
    return unused;
}

// Only one of several jobs that race for a folder can create its first file.
static bool open_stream(frl_run_dir *run, stream *s, const char *name, frl_error *error) {
    if (!frl_path_join(s->path, sizeof s->path, run->path, name, error))
        return false;
    s->descriptor = open(s->path, O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC, 0666);
    if (s->descriptor < 0 && errno == EEXIST)
        return fail_in_use(run->path, name, error);
    if (s->descriptor < 0)
        return fail_to_open(run, error);

    // Room for a full buffer and the record that fills it, so that adding a metric allocates nothing.
    frl_buffer_extend(&s->pending, 2 * FRL_RUN_BUFFER_BYTES);
    frl_buffer_clear(&s->pending);
    return true;
}

static bool start_files(frl_run_dir *run, const char *job_yaml, frl_error *error) {
    if ((run->directory = open(run->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_to_open(run, error);
    char events_name[64];
    snprintf(events_name, sizeof events_name, EVENTS_PREFIX "%lld.fastrl", (long long)wall_clock().tv_sec);
    if (!open_stream(run, &run->streams[METRICS], FRL_RUN_METRICS_FILE, error) ||
        !open_stream(run, &run->streams[EVENTS], events_name, error) ||
        !open_stream(run, &run->streams[LOG], FRL_RUN_LOG_FILE, error))
        return false;
    frl_metrics_csv_write_header(&run->streams[METRICS].pending);
    frl_tensorboard_write_header(&run->streams[EVENTS].pending, wall_seconds());
    return frl_run_dir_flush(run, error) &&
           frl_run_dir_save(run, FRL_RUN_JOB_FILE, job_yaml, strlen(job_yaml), error);
}

static void destroy(frl_run_dir *run) {
    for (int i = 0; i < STREAMS; i++) {
        if (run->streams[i].descriptor >= 0)
            close(run->streams[i].descriptor);
        frl_buffer_free(&run->streams[i].pending);
    }
    if (run->directory >= 0)
        close(run->directory);
    pthread_mutex_destroy(&run->mutex);
    free(run);
}

frl_run_dir *frl_run_dir_create(const char *path, const char *job_yaml, frl_error *error) {
    if (!frl_run_dir_check_unused(path, error) || !frl_make_directories(path, 0777, error))
        return NULL;
    frl_run_dir *run = calloc(1, sizeof *run);
    if (!run) {
        frl_error_set(error, FRL_NO_MEMORY, "out of memory while creating %s", path);
        return NULL;
    }
    snprintf(run->path, sizeof run->path, "%s", path);
    pthread_mutex_init(&run->mutex, NULL);
    for (int i = 0; i < STREAMS; i++)
        run->streams[i].descriptor = -1;
    if (start_files(run, job_yaml, error))
        return run;

    // What this call made must not pass for a run on the next try.
    for (int i = 0; i < STREAMS; i++)
        if (run->streams[i].descriptor >= 0)
            unlink(run->streams[i].path);
    destroy(run);
    return NULL;
}

const char *frl_run_dir_path(const frl_run_dir *run) {
    return run->path;
}

bool frl_run_dir_close(frl_run_dir *run, frl_error *error) {
    if (!run)
        return true;
    bool ok = frl_run_dir_flush(run, error);
    destroy(run);
    return ok;
}
