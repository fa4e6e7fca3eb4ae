// A run directory's parts, shared by its files.
#pragma once

#include "core/job/run_dir.h"

#include <pthread.h>
#include <sys/types.h>

// A file that grows at its end.
typedef struct {
    char path[FRL_MAX_PATH_BYTES];
    int descriptor;
    off_t whole_bytes; // written, up to the end of a record
    bool has_tail;     // what follows that goes before the next write, unless a rewind finds it whole
    frl_buffer pending;
    bool broken; // a write failed, and more would leave a gap
} frl_run_stream;

enum { FRL_RUN_METRICS, FRL_RUN_EVENTS, FRL_RUN_LOG, FRL_RUN_STREAMS };

struct frl_run_dir {
    char path[FRL_MAX_PATH_BYTES];
    int directory;         // open, so that policies are still saved after the folder has been renamed
    pthread_mutex_t mutex; // guards what follows
    frl_run_stream streams[FRL_RUN_STREAMS];
    int64_t last_step; // the largest of any point
    frl_error failure; // the first one
};

// With the mutex held, or before other threads know the run.

// Shortens a stream. One that is then empty gets its header, at the next flush.
bool frl_run_stream_cut(frl_run_dir *run, int stream, off_t bytes, frl_error *error);

// Where the stream's last whole record ends, leaving out the points at its end that lie past `last_step`.
bool frl_run_stream_measure(frl_run_dir *run, int stream, int64_t last_step, off_t *bytes, frl_error *error);

bool frl_run_dir_flush_locked(frl_run_dir *run, frl_error *error);
