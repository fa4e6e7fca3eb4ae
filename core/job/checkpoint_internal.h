// The layout of a checkpoint file, and what the files that handle it share.
//
//     header, the sections' bytes back to back, an entry for each section, footer
//
// Every byte is under a checksum. The header's layout holds for all versions, so that a later version can be
// told from damage.
#pragma once

#include "core/format/little_endian.h"
#include "core/job/checkpoint.h"

#define FRL_CHECKPOINT_MAGIC "fastrlCP"
enum { FRL_CHECKPOINT_VERSION = 1, FRL_SECTION_NAME_BYTES = 88 };

typedef struct {
    char magic[8];
    uint64_t version;
    uint64_t hash; // of the two above; all hashes are XXH3's of 64 bits
} frl_checkpoint_header;

typedef struct {
    char name[FRL_SECTION_NAME_BYTES]; // padded with zeros
    uint64_t bulk;                     // 1 if it is read in pieces, else 0
    uint64_t bytes;
    uint64_t hash;
} frl_checkpoint_entry;

typedef struct {
    uint64_t sections;
    uint64_t hash; // of the entries
} frl_checkpoint_footer;

// Takes over the descriptor, even on failure. FRL_IO_FAILED means damage, and its message is only the reason.
frl_checkpoint *frl_checkpoint_load(int descriptor, const char *path, bool verify, frl_error *error);

// For fuzzers and tests: a checkpoint from a copy of these bytes, whatever its checksums say.
frl_checkpoint *frl_checkpoint_open_unchecked(const void *data, size_t size, frl_error *error);

// Gives a synced file in the folder the name of the newest checkpoint, syncs that, and removes all but
// `keep`. False, with errno set, if it cannot.
bool frl_checkpoint_install(int folder, const char *temporary, int64_t steps, int keep);
