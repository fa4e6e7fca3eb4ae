// Many byte streams that grow side by side in one file, and are then read back one after another.
// Each has a block in memory; on disk, each block starts with the place of the stream's next. A block on disk
// never changes, so a checkpoint needs only the blocks in memory, and all of a run's share the file.
#pragma once

#include "core/job/checkpoint.h"

typedef struct frl_spool frl_spool;

uint64_t frl_spool_memory_bytes(int streams);

// Opens the run's FRL_CHECKPOINT_RECORDING_FILE, and leaves it as it is until the restore.
frl_spool *frl_spool_create(frl_run_dir *run, int streams, frl_error *error);

// Drops what no checkpoint needs, which may be the whole file. NULL is fine.
void frl_spool_destroy(frl_spool *spool);

// Before any writing. With NULL the streams are empty. Reads the whole file, to check it.
bool frl_spool_restore(frl_spool *spool, const frl_checkpoint *checkpoint, frl_error *error);

void frl_spool_write(frl_spool *spool, int stream, const void *data, size_t size);
void frl_spool_checkpoint(frl_spool *spool, frl_checkpoint_writer *writer); // if nothing has failed

// Once all writing is done. Finish one stream before starting on another. False at the stream's end, or after
// a failure. Unless a checkpoint needs it, disk space is given back as the reading goes.
bool frl_spool_read(frl_spool *spool, int stream, void *data, size_t size);

// FRL_DISK_FULL or FRL_IO_FAILED, with only the system's reason, if any write or read has failed.
bool frl_spool_check(const frl_spool *spool, frl_error *error);
