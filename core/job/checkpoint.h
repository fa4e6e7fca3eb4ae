// A checkpoint: named sections of bytes, checksummed, which appear in the run's checkpoint/ all at once.
#pragma once

#include "core/job/run_dir.h"

typedef struct frl_checkpoint_writer frl_checkpoint_writer;
typedef struct frl_checkpoint frl_checkpoint;

// Writing waits only for the page cache. The run directory must outlive the writer.
frl_checkpoint_writer *frl_checkpoint_begin(frl_run_dir *run, int64_t steps, frl_error *error);

// A failure to write shows at the commit.
void frl_checkpoint_add(frl_checkpoint_writer *writer, const char *name, const void *data, size_t size);

// Syncs the checkpoint and the run's metrics, makes it the newest, and removes all but `keep`. That can take
// long, so any thread may do it. Frees the writer. After a failure the older checkpoints are intact.
bool frl_checkpoint_commit(frl_checkpoint_writer *writer, int keep, frl_error *error);
void frl_checkpoint_abandon(frl_checkpoint_writer *writer); // NULL is fine

// The newest checkpoint whose checksums hold; the run's log names those that were passed over. NULL with
// FRL_NOT_FOUND if the run has none, and with FRL_IO_FAILED if it has some and none can be used.
frl_checkpoint *frl_checkpoint_open(frl_run_dir *run, frl_error *error);
void frl_checkpoint_close(frl_checkpoint *checkpoint); // NULL is fine

// A section, which lasts until the close and is aligned for any type. NULL if there is none of that name.
const void *frl_checkpoint_find(const frl_checkpoint *checkpoint, const char *name, size_t *size);

bool frl_checkpoints_remove(frl_run_dir *run, frl_error *error);
