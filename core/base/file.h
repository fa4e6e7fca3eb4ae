// Whole files and directories. Errors name the path and the system's reason.
#pragma once

#include "core/base/buffer.h"

// Appends the file to `out`. FRL_NOT_FOUND if it is missing; FRL_BAD_INPUT if it is a directory, is
// unreadable or is larger than `max_bytes`.
bool frl_file_read(const char *path, size_t max_bytes, frl_buffer *out, frl_error *error);

// Writes a temporary file, syncs it and renames it, so that a reader sees the old content or the new.
bool frl_file_replace(const char *path, const void *data, size_t size, frl_error *error);

// Like `mkdir -p`.
bool frl_make_directories(const char *path, unsigned mode, frl_error *error);

// Like `rm -r`. Follows no link.
bool frl_remove_tree(const char *path, frl_error *error);
