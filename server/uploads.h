// Files that clients send ahead of a job, a piece at a time. The disk is written on libuv's thread pool.
#pragma once

#include "core/base/arena.h"
#include "core/base/error.h"
#include "core/base/limits.h"

#include <uv.h>

typedef struct frl_upload_file frl_upload_file;

// Start it zeroed, apart from the first two fields.
typedef struct {
    uv_loop_t *loop;
    double idle_seconds; // after which an upload that nothing has used is dropped

    char folder[FRL_MAX_PATH_BYTES];
    uv_timer_t sweep;
    bool open;
    frl_upload_file *newest;
    int count;
} frl_uploads;

// Makes the folder, and removes the uploads that an earlier daemon left in it.
bool frl_uploads_open(frl_uploads *uploads, const char *folder, frl_error *error);

// Drops all uploads and refuses more. The loop must run on.
void frl_uploads_close(frl_uploads *uploads);

typedef struct {
    const char *id;      // empty begins an upload
    uint64_t file_bytes; // read only then
    uint64_t offset;
    const void *data;
    size_t size;
    frl_arena memory; // holds the data

    // Called from a later turn of the loop. After a failure the upload is gone.
    void (*written)(void *context, const char *id, uint64_t received_bytes, const frl_error *error);
    void *context;
} frl_upload_piece;

// Takes the piece's memory. If it refuses the piece, the upload is as it was and `written` is not called.
bool frl_uploads_write(frl_uploads *uploads, frl_upload_piece piece, frl_error *error);

bool frl_uploads_discard(frl_uploads *uploads, const char *id, frl_error *error);

// A complete upload, whose file stays until the release even if it is discarded. NULL on failure.
frl_upload_file *frl_uploads_hold(frl_uploads *uploads, const char *id, frl_error *error);
void frl_upload_release(frl_upload_file *upload); // NULL is fine
const char *frl_upload_path(const frl_upload_file *upload);
