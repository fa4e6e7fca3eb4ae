// Many byte streams that grow side by side in one unnamed file, and are then read back one after another.
// Each has a block in memory; on disk, each block starts with the place of the stream's next.
#pragma once

#include "core/base/error.h"

#include <stddef.h>
#include <stdint.h>

typedef struct frl_spool frl_spool;

uint64_t frl_spool_memory_bytes(int streams);

frl_spool *frl_spool_create(const char *folder, int streams, frl_error *error);
void frl_spool_destroy(frl_spool *spool); // NULL is fine

void frl_spool_write(frl_spool *spool, int stream, const void *data, size_t size);

// Once all writing is done. Finish one stream before starting on another. False at the stream's end, or after
// a failure. Disk space is given back as the reading goes, where the system can.
bool frl_spool_read(frl_spool *spool, int stream, void *data, size_t size);

// FRL_IO_FAILED, with only the system's reason, if any write or read has failed.
bool frl_spool_check(const frl_spool *spool, frl_error *error);
