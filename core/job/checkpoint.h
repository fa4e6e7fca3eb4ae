// A checkpoint: named sections of bytes, checksummed, which appear in the run's checkpoint/ all at once.
#pragma once

#include "core/job/run_dir.h"

#define FRL_CHECKPOINT_RECORDING_FILE "recording" // beside the checkpoints, which share it

typedef struct frl_checkpoint_writer frl_checkpoint_writer;
typedef struct frl_checkpoint frl_checkpoint;

// Writing waits only for the page cache. The run directory must outlive the writer.
frl_checkpoint_writer *frl_checkpoint_begin(frl_run_dir *run, int64_t steps, frl_error *error);

// A failure to write shows at the commit.
void frl_checkpoint_add(frl_checkpoint_writer *writer, const char *name, const void *data, size_t size);

// Begins a section that is too large to hold twice. It is given, and later read, in pieces.
void frl_checkpoint_add_bulk(frl_checkpoint_writer *writer, const char *name);
void frl_checkpoint_append(frl_checkpoint_writer *writer, const void *data,
                           size_t size); // to the last section

// Has `finish` add the rest on a thread of its own, which the commit or the abandoning waits for.
void frl_checkpoint_go_on_with(frl_checkpoint_writer *writer,
                               void (*finish)(void *context, frl_checkpoint_writer *writer), void *context);

// The commit syncs this file too. At most one; the descriptor stays the caller's.
void frl_checkpoint_depend_on(frl_checkpoint_writer *writer, int descriptor);

// Makes the commit fail with this error, unless there has been an earlier one.
void frl_checkpoint_fail(frl_checkpoint_writer *writer, const frl_error *error);
bool frl_checkpoint_failed(const frl_checkpoint_writer *writer);

// Syncs the checkpoint and the run's metrics, makes it the newest, and removes all but `keep`. That can take
// long, so any thread may do it. Frees the writer. After a failure the older checkpoints are intact.
// A run has one writer at a time.
bool frl_checkpoint_commit(frl_checkpoint_writer *writer, int keep, frl_error *error);
void frl_checkpoint_abandon(frl_checkpoint_writer *writer); // NULL is fine

// The newest checkpoint whose checksums hold; the run's log names those that were passed over. NULL with
// FRL_NOT_FOUND if the run has none, and with FRL_IO_FAILED if it has some and none can be used. One of
// another format version is FRL_BAD_INPUT.
frl_checkpoint *frl_checkpoint_open(frl_run_dir *run, frl_error *error);
void frl_checkpoint_close(frl_checkpoint *checkpoint); // NULL is fine

// A section, which lasts until the close and is aligned for any type. NULL if there is none of that name.
const void *frl_checkpoint_find(const frl_checkpoint *checkpoint, const char *name, size_t *size);

// Copies part of any section, bulk or not. Fails as frl_checkpoint_unfit unless it has `section_bytes` in
// all.
bool frl_checkpoint_read(const frl_checkpoint *checkpoint, const char *name, uint64_t section_bytes,
                         uint64_t offset, void *data, size_t size, frl_error *error);

// Fails with FRL_IO_FAILED, for a checkpoint that is intact but whose `what` cannot be this job's.
bool frl_checkpoint_unfit(const frl_checkpoint *checkpoint, const char *what, frl_error *error);

const char *frl_checkpoint_path(const frl_checkpoint *checkpoint);

// With the recording and those that were set aside, but nothing that the user has put in their folder.
bool frl_checkpoints_remove(frl_run_dir *run, frl_error *error);

// Makes the folder if need be, and gives its path with a slash at the end.
bool frl_checkpoint_folder_make(frl_run_dir *run, char path[FRL_MAX_PATH_BYTES], frl_error *error);
void frl_checkpoint_folder_drop(frl_run_dir *run); // if it is empty

bool frl_is_checkpoint_name(const char *name); // of a file in that folder
