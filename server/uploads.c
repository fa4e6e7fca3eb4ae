#include "server/uploads.h"

#include "core/base/clock.h"
#include "core/base/file.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>

#define SUFFIX ".fastrl-upload"

enum { SWEEPS_PER_IDLE_TIME = 10, ID_DIGITS = 32 };

struct frl_upload_file {
    frl_uploads *all;
    frl_upload_file *older;
    char id[ID_DIGITS + 1];
    char path[FRL_MAX_PATH_BYTES];
    uint64_t file_bytes, received_bytes;
    double used_seconds;
    int holders; // the list is one, and so is a piece that is being written
    bool listed, writing;

    // The pool's, while it works.
    uv_work_t work;
    frl_upload_piece piece;
    frl_error error;
};

static void remove_file(uv_work_t *work) {
    unlink(((frl_upload_file *)work->data)->path);
}

static void on_removed(uv_work_t *work, int status) {
    (void)status;
    free(work->data);
}

void frl_upload_release(frl_upload_file *upload) {
    if (!upload)
        return;
    upload->used_seconds = frl_now_seconds();
    if (--upload->holders == 0)
        uv_queue_work(upload->all->loop, &upload->work, remove_file, on_removed);
}

static void drop(frl_upload_file *upload) {
    if (!upload->listed)
        return;
    frl_upload_file **link = &upload->all->newest;
    while (*link != upload)
        link = &(*link)->older;
    *link = upload->older;
    upload->listed = false;
    upload->all->count--;
    frl_upload_release(upload);
}

static void drop_idle(uv_timer_t *timer) {
    frl_uploads *all = timer->data;
    for (frl_upload_file *next = all->newest; next;) {
        frl_upload_file *upload = next;
        next = upload->older;
        if (upload->holders == 1 && frl_now_seconds() - upload->used_seconds > all->idle_seconds)
            drop(upload);
    }
    if (!all->newest)
        uv_timer_stop(timer);
}

static bool is_upload_name(const char *name) {
    return strspn(name, "0123456789abcdef") == ID_DIGITS && strcmp(name + ID_DIGITS, SUFFIX) == 0;
}

// Only files that are named like uploads: --data-dir may be a folder in which the user has an `uploads` too.
static bool remove_leftovers(const char *folder, frl_error *error) {
    DIR *entries = opendir(folder);
    if (!entries)
        return frl_fail(error, FRL_BAD_INPUT, "cannot list %s: %s; choose another --data-dir", folder,
                        frl_errno_text(errno));
    for (const struct dirent *entry; (entry = readdir(entries));)
        if (is_upload_name(entry->d_name))
            unlinkat(dirfd(entries), entry->d_name, 0);
    closedir(entries);
    return true;
}

bool frl_uploads_open(frl_uploads *uploads, const char *folder, frl_error *error) {
    if (!frl_path_join(uploads->folder, sizeof uploads->folder, "", folder, error) ||
        !frl_make_directories(folder, 0700, error) || !remove_leftovers(folder, error))
        return false;
    uv_timer_init(uploads->loop, &uploads->sweep);
    uploads->sweep.data = uploads;
    uploads->open = true;
    return true;
}

void frl_uploads_close(frl_uploads *uploads) {
    while (uploads->newest)
        drop(uploads->newest);
    if (uploads->open)
        uv_close((uv_handle_t *)&uploads->sweep, NULL);
    uploads->open = false;
}

static frl_upload_file *find(const frl_uploads *all, const char *id, frl_error *error) {
    for (frl_upload_file *upload = all->newest; upload; upload = upload->older)
        if (strcmp(upload->id, id) == 0)
            return upload;
    frl_error_set(error, FRL_NOT_FOUND,
                  "the daemon has no upload \"%.64s\"; it drops one after %g s without use, so send it again",
                  id, all->idle_seconds);
    return NULL;
}

static bool check_room(const frl_uploads *all, uint64_t file_bytes, frl_error *error) {
    if (file_bytes < 1 || file_bytes > FRL_MAX_UPLOAD_BYTES)
        return frl_fail(error, FRL_BAD_INPUT, "an upload's size_bytes must be from 1 to %lld, not %" PRIu64,
                        FRL_MAX_UPLOAD_BYTES, file_bytes);
    if (all->count == FRL_MAX_UPLOADS)
        return frl_fail(error, FRL_NO_MEMORY, "the daemon holds %d uploads, which is its limit; discard some",
                        FRL_MAX_UPLOADS);
    struct statvfs disk;
    if (statvfs(all->folder, &disk) != 0 || disk.f_blocks == 0 ||
        file_bytes <= (uint64_t)disk.f_bavail * disk.f_frsize)
        return true;
    return frl_fail(error, FRL_IO_FAILED,
                    "the upload has %" PRIu64 " bytes, and %s has room for %" PRIu64 "; make room there",
                    file_bytes, all->folder, (uint64_t)disk.f_bavail * disk.f_frsize);
}

// The id is random, so that one from before a restart never names another client's file.
static bool name_upload(frl_upload_file *upload, frl_error *error) {
    uint64_t bits[2];
    int status = uv_random(NULL, NULL, bits, sizeof bits, 0, NULL);
    if (status != 0)
        return frl_fail(error, FRL_INTERNAL, "cannot draw an upload's id: %s", uv_strerror(status));
    snprintf(upload->id, sizeof upload->id, "%016" PRIx64 "%016" PRIx64, bits[0], bits[1]);
    char name[ID_DIGITS + sizeof SUFFIX];
    snprintf(name, sizeof name, "%s" SUFFIX, upload->id);
    return frl_path_join(upload->path, sizeof upload->path, upload->all->folder, name, error);
}

static frl_upload_file *begin(frl_uploads *all, uint64_t file_bytes, frl_error *error) {
    if (!check_room(all, file_bytes, error))
        return NULL;
    frl_upload_file *upload = malloc(sizeof *upload);
    if (!upload) {
        frl_error_set(error, FRL_NO_MEMORY, "no memory for an upload");
        return NULL;
    }
    *upload = (frl_upload_file){all, all->newest, .file_bytes = file_bytes, .holders = 1, .listed = true};
    upload->work.data = upload;
    if (!name_upload(upload, error)) {
        free(upload);
        return NULL;
    }
    all->newest = upload;
    uint64_t period_ms = 1 + (uint64_t)(all->idle_seconds * 1000 / SWEEPS_PER_IDLE_TIME);
    if (all->count++ == 0)
        uv_timer_start(&all->sweep, drop_idle, period_ms, period_ms);
    return upload;
}

// Opened for each piece, so that waiting uploads hold no descriptors.
static void append_piece(uv_work_t *work) {
    frl_upload_file *upload = work->data;
    int flags = O_WRONLY | O_APPEND | O_CLOEXEC | (upload->piece.offset == 0 ? O_CREAT : 0);
    int descriptor = open(upload->path, flags, 0600);
    int cause =
        descriptor >= 0 && frl_write_all(descriptor, upload->piece.data, upload->piece.size) ? 0 : errno;
    if (descriptor >= 0 && close(descriptor) != 0 && !cause)
        cause = errno;
    if (cause)
        frl_error_set(&upload->error, FRL_IO_FAILED, "cannot write the upload %s: %s; make room there",
                      upload->path, frl_errno_text(cause));
}

static void on_appended(uv_work_t *work, int status) {
    (void)status;
    frl_upload_file *upload = work->data;
    frl_upload_piece piece = upload->piece;
    bool failed = upload->error.code != FRL_OK;
    upload->writing = false;
    upload->received_bytes += piece.size;
    frl_arena_free(&piece.memory);
    if (failed)
        drop(upload);
    piece.written(piece.context, upload->id, upload->received_bytes, failed ? &upload->error : NULL);
    frl_upload_release(upload);
}

static bool check_piece(const frl_upload_piece *piece, uint64_t received_bytes, uint64_t file_bytes,
                        frl_error *error) {
    if (piece->size > FRL_MAX_FILE_PIECE_BYTES)
        return frl_fail(error, FRL_BAD_INPUT, "a piece has %zu bytes, and the limit is %d", piece->size,
                        FRL_MAX_FILE_PIECE_BYTES);
    if (piece->offset != received_bytes)
        return frl_fail(error, FRL_BAD_INPUT, "the next piece must have offset %" PRIu64 ", not %" PRIu64,
                        received_bytes, piece->offset);
    if (piece->size > file_bytes - received_bytes)
        return frl_fail(error, FRL_BAD_INPUT, "the piece goes past the upload's size_bytes, %" PRIu64,
                        file_bytes);
    return true;
}

static frl_upload_file *admit(frl_uploads *all, const frl_upload_piece *piece, frl_error *error) {
    if (!all->open) {
        frl_error_set(error, FRL_UNAVAILABLE, "the daemon is shutting down");
        return NULL;
    }
    if (!piece->id[0])
        return check_piece(piece, 0, piece->file_bytes, error) ? begin(all, piece->file_bytes, error) : NULL;
    frl_upload_file *upload = find(all, piece->id, error);
    if (upload && upload->writing) {
        frl_error_set(error, FRL_BAD_INPUT, "the piece before is still being written; wait for its answer");
        return NULL;
    }
    return upload && check_piece(piece, upload->received_bytes, upload->file_bytes, error) ? upload : NULL;
}

bool frl_uploads_write(frl_uploads *uploads, frl_upload_piece piece, frl_error *error) {
    frl_upload_file *upload = admit(uploads, &piece, error);
    if (!upload) {
        frl_arena_free(&piece.memory);
        return false;
    }
    upload->piece = piece;
    upload->writing = true;
    upload->holders++;
    uv_queue_work(uploads->loop, &upload->work, append_piece, on_appended);
    return true;
}

bool frl_uploads_discard(frl_uploads *uploads, const char *id, frl_error *error) {
    frl_upload_file *upload = find(uploads, id, error);
    if (upload)
        drop(upload);
    return upload != NULL;
}

frl_upload_file *frl_uploads_hold(frl_uploads *uploads, const char *id, frl_error *error) {
    frl_upload_file *upload = find(uploads, id, error);
    if (upload && upload->received_bytes < upload->file_bytes) {
        frl_error_set(error, FRL_BAD_INPUT,
                      "the upload %s has only %" PRIu64 " of its %" PRIu64 " bytes; send the rest first", id,
                      upload->received_bytes, upload->file_bytes);
        return NULL;
    }
    if (upload)
        upload->holders++;
    return upload;
}

const char *frl_upload_path(const frl_upload_file *upload) {
    return upload->path;
}
