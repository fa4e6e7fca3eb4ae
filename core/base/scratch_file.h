// Files with no name, whose space the system takes back when they are closed or their process dies.
#pragma once

#include "core/base/error.h"

#include <stdint.h>

// What this user may still write on the disk of a path, or of its nearest ancestor that exists.
bool frl_disk_free_bytes(const char *path, uint64_t *bytes, frl_error *error);

// A descriptor of `bytes` zeros in the directory, or -1. Their blocks are reserved, so that a write through
// a mapping cannot find the disk full.
int frl_scratch_file_open(const char *directory, uint64_t bytes, frl_error *error);
