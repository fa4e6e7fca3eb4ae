// Making a run directory, taking one up again, and letting go of it.
#include "core/base/file.h"
#include "core/job/run_dir_internal.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define EVENTS_PREFIX "events.out.tfevents."
#define EVENTS_SUFFIX ".fastrl"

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
    return frl_fail(error, exhausted ? frl_write_failure(cause) : FRL_BAD_INPUT, "cannot write in %s: %s; %s",
                    run->path, frl_errno_text(cause),
                    exhausted ? "free some, then try again" : "choose another folder");
}

bool frl_is_run_file_name(const char *name) {
    static const char *const names[] = {FRL_RUN_JOB_FILE,    FRL_RUN_METRICS_FILE, FRL_RUN_LOG_FILE,
                                        FRL_RUN_POLICY_FILE, FRL_RUN_BEST_FILE,    FRL_RUN_DATASET_FILE,
                                        FRL_RUN_RESULT_FILE, FRL_RUN_TASK_FILE,    FRL_RUN_CHECKPOINT_FOLDER};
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

// Locks. That of the folder holds whatever becomes of its files, but NFS keeps it to one machine, so the log
// has one too. A file system that has no locks goes without.

static struct flock log_lock(short type) {
    // Far past the end, where it is in no reader's way even if the file system enforces it.
    return (struct flock){.l_type = type, .l_whence = SEEK_SET, .l_start = (off_t)1 << 60, .l_len = 1};
}

static bool fail_held(const frl_run_dir *run, frl_error *error) {
    return frl_fail(error, FRL_BAD_INPUT,
                    "another job is running in %s; wait for it or stop it, or choose another folder",
                    run->path);
}

static bool hold_folder(frl_run_dir *run, frl_error *error) {
    if ((run->directory = open(run->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return fail_to_open(run, error);
    return flock(run->directory, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK || fail_held(run, error);
}

static bool hold_log(frl_run_dir *run, frl_error *error) {
    struct flock lock = log_lock(F_WRLCK);
    return fcntl(run->streams[FRL_RUN_LOG].descriptor, F_OFD_SETLK, &lock) == 0 ||
           (errno != EAGAIN && errno != EACCES) || fail_held(run, error);
}

// Closing would not be enough while a child that has not yet called exec shares the descriptors.
static void let_go(const frl_run_dir *run) {
    struct flock lock = log_lock(F_UNLCK);
    if (run->streams[FRL_RUN_LOG].descriptor >= 0)
        fcntl(run->streams[FRL_RUN_LOG].descriptor, F_OFD_SETLK, &lock);
    if (run->directory >= 0)
        flock(run->directory, LOCK_UN);
}

bool frl_run_dir_is_held(const char *path) {
    char log[FRL_MAX_PATH_BYTES];
    frl_error ignored;
    if (!frl_path_join(log, sizeof log, path, FRL_RUN_LOG_FILE, &ignored))
        return false;
    int descriptor = open(log, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    struct flock lock = log_lock(F_RDLCK);
    bool held = fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    close(descriptor);
    return held;
}

// Streams.

static bool open_stream(frl_run_dir *run, int stream, const char *name, int flags, frl_error *error) {
    frl_run_stream *s = &run->streams[stream];
    if (!frl_path_join(s->path, sizeof s->path, run->path, name, error))
        return false;
    s->descriptor = openat(run->directory, name, O_RDWR | O_CREAT | O_APPEND | O_CLOEXEC | flags, 0666);
    if (s->descriptor < 0)
        return errno == EEXIST ? fail_in_use(run->path, name, error) : fail_to_open(run, error);
    struct stat status;
    if (fstat(s->descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return frl_fail(error, FRL_BAD_INPUT, "%s is not a plain file; move it away", s->path);
    s->whole_bytes = status.st_size;

    // Room for a full buffer and the record that fills it, so that adding a metric allocates nothing.
    frl_buffer_extend(&s->pending, 2 * FRL_RUN_BUFFER_BYTES);
    frl_buffer_clear(&s->pending);
    return true;
}

static bool is_own_events_name(const char *name) {
    if (strncmp(name, EVENTS_PREFIX, strlen(EVENTS_PREFIX)) != 0)
        return false;
    name += strlen(EVENTS_PREFIX);
    return strcmp(name + strspn(name, "0123456789"), EVENTS_SUFFIX) == 0;
}

// The run's newest events file, or a name for its first.
static void name_events(const frl_run_dir *run, char name[FRL_MAX_NAME_BYTES]) {
    name[0] = '\0';
    DIR *directory = opendir(run->path);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (is_own_events_name(entry->d_name) && strcmp(entry->d_name, name) > 0)
            snprintf(name, FRL_MAX_NAME_BYTES, "%s", entry->d_name);
    if (directory)
        closedir(directory);
    if (!name[0])
        snprintf(name, FRL_MAX_NAME_BYTES, EVENTS_PREFIX "%lld" EVENTS_SUFFIX, (long long)time(NULL));
}

// A last row of the metrics that has no line end may be torn, or whole and saved by an editor. Only a rewind
// can tell, so the row stays until then or until the next write.
static bool mend_end(frl_run_dir *run, int stream, frl_error *error) {
    frl_run_stream *s = &run->streams[stream];
    off_t whole_bytes = 0;
    if (!frl_run_stream_measure(run, stream, INT64_MAX, &whole_bytes, error))
        return false;
    if (stream != FRL_RUN_METRICS || whole_bytes == 0 || whole_bytes == s->whole_bytes)
        return frl_run_stream_cut(run, stream, whole_bytes, error);
    s->whole_bytes = whole_bytes;
    s->has_tail = true;
    return true;
}

static bool start_streams(frl_run_dir *run, int flags, frl_error *error) {
    char events_name[FRL_MAX_NAME_BYTES];
    name_events(run, events_name);
    if (!open_stream(run, FRL_RUN_LOG, FRL_RUN_LOG_FILE, flags, error) || !hold_log(run, error) ||
        !open_stream(run, FRL_RUN_METRICS, FRL_RUN_METRICS_FILE, flags, error) ||
        !open_stream(run, FRL_RUN_EVENTS, events_name, flags, error))
        return false;
    frl_remove_temporaries(run->directory, ".");
    frl_remove_temporaries(run->directory, FRL_RUN_CHECKPOINT_FOLDER);
    for (int i = 0; i < FRL_RUN_STREAMS; i++)
        if (!mend_end(run, i, error))
            return false;
    return frl_run_dir_flush(run, error);
}

static frl_run_dir *allocate(const char *path, frl_error *error) {
    frl_run_dir *run = calloc(1, sizeof *run);
    if (!run) {
        frl_error_set(error, FRL_NO_MEMORY, "out of memory while opening %s", path);
        return NULL;
    }
    snprintf(run->path, sizeof run->path, "%s", path);
    pthread_mutex_init(&run->mutex, NULL);
    run->directory = -1;
    for (int i = 0; i < FRL_RUN_STREAMS; i++)
        run->streams[i].descriptor = -1;
    return run;
}

static void destroy(frl_run_dir *run) {
    let_go(run);
    for (int i = 0; i < FRL_RUN_STREAMS; i++) {
        if (run->streams[i].descriptor >= 0)
            close(run->streams[i].descriptor);
        frl_buffer_free(&run->streams[i].pending);
    }
    if (run->directory >= 0)
        close(run->directory);
    pthread_mutex_destroy(&run->mutex);
    free(run);
}

// job.yaml comes first and goes last, so that a crash leaves a folder that is unused, or one that opens.
static bool start_files(frl_run_dir *run, const char *job_yaml, frl_error *error) {
    errno = 0;
    if (!frl_run_dir_save(run, FRL_RUN_JOB_FILE, job_yaml, strlen(job_yaml), error)) {
        if (errno == ENOENT || errno == EACCES || errno == EPERM || errno == EROFS)
            fail_to_open(run, error);
        return false;
    }
    if (start_streams(run, O_EXCL, error))
        return true;
    for (int i = 0; i < FRL_RUN_STREAMS; i++)
        if (run->streams[i].descriptor >= 0)
            unlink(run->streams[i].path);
    unlinkat(run->directory, FRL_RUN_JOB_FILE, 0);
    return false;
}

frl_run_dir *frl_run_dir_create(const char *path, const char *job_yaml, frl_error *error) {
    if (!frl_run_dir_check_unused(path, error) || !frl_make_directories(path, 0777, error))
        return NULL;
    frl_run_dir *run = allocate(path, error);
    // Another job may have come and gone since the first look.
    if (!run || (hold_folder(run, error) && frl_run_dir_check_unused(path, error) &&
                 start_files(run, job_yaml, error)))
        return run;
    destroy(run);
    return NULL;
}

frl_run_dir *frl_run_dir_open(const char *path, frl_error *error) {
    char job_file[FRL_MAX_PATH_BYTES];
    if (!frl_path_join(job_file, sizeof job_file, path, FRL_RUN_JOB_FILE, error))
        return NULL;
    if (access(job_file, F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR)) {
        frl_error_set(error, FRL_NOT_FOUND, "%s holds no run: there is no " FRL_RUN_JOB_FILE, path);
        return NULL;
    }
    frl_run_dir *run = allocate(path, error);
    if (!run || (hold_folder(run, error) && start_streams(run, 0, error)))
        return run;
    destroy(run);
    return NULL;
}

bool frl_run_dir_close(frl_run_dir *run, frl_error *error) {
    if (!run)
        return true;
    bool ok = frl_run_dir_flush(run, error);
    destroy(run);
    return ok;
}
