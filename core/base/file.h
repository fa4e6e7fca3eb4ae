// Whole files and directories. Errors name the path and the system's reason.
#pragma once

#include "core/base/buffer.h"
#include "core/base/limits.h"

#include <stdint.h>

// Appends the file to `out`. FRL_NOT_FOUND if it is missing; FRL_BAD_INPUT if it is a directory, is
// unreadable or is larger than `max_bytes`.
bool frl_file_read(const char *path, size_t max_bytes, frl_buffer *out, frl_error *error);

// Writes a temporary file, syncs it and renames it, so that a reader sees the old content or the new.
bool frl_file_replace(const char *path, const void *data, size_t size, frl_error *error);

// The same for a file that `fill` writes to a descriptor.
bool frl_file_replace_with(const char *path, bool (*fill)(void *context, int descriptor, frl_error *error),
                           void *context, frl_error *error);

// Opens a new hidden file beside `path`, and gives its name. -1, with errno set, if it cannot.
int frl_open_temporary(const char *path, char temporary[FRL_MAX_PATH_BYTES]);

// Removes such files, which a crash has left, from a folder of the open directory `parent`.
void frl_remove_temporaries(int parent, const char *folder);

// Makes a file's content, or a folder's entries, outlast a power cut. The second also does so for the folders
// above it, which may be new.
bool frl_sync_path(const char *path, frl_error *error);
bool frl_sync_path_and_parents(const char *path, frl_error *error);

// $TMPDIR if it is absolute, and otherwise /tmp.
const char *frl_temporary_folder(void);

// A file in the folder that has no name, and so goes with its descriptor. -1 on failure.
int frl_file_unnamed(const char *folder, frl_error *error);

// Writes all of the bytes to a descriptor. False, with errno set, if it cannot.
bool frl_write_all(int descriptor, const void *data, size_t size);

// Reads all of the bytes. False, with errno set, if it cannot: ENODATA if the file ends sooner.
bool frl_read_at(int descriptor, void *data, size_t size, int64_t offset);

// The system's words for an errno value. Unlike strerror it suits threads: each has its own copy, which
// lasts until that thread's next call.
const char *frl_errno_text(int number);

// FRL_DISK_FULL if this errno value of a failed write means that there is no room, else FRL_IO_FAILED.
frl_code frl_write_failure(int number);

// Joins a directory and a name. FRL_BAD_INPUT if the result does not fit.
bool frl_path_join(char *path, size_t capacity, const char *directory, const char *name, frl_error *error);

// Puts the working directory before a relative path, and drops slashes at the end. Follows no link.
// `~/` is $HOME, because a shell leaves it as it is in `--out=~/run` and `unix:~/socket`.
bool frl_path_absolute(const char *path, char absolute[FRL_MAX_PATH_BYTES], frl_error *error);

// Like `mkdir -p`.
bool frl_make_directories(const char *path, unsigned mode, frl_error *error);

// Like `rm -r`. Follows no link. A path that does not exist is no failure.
bool frl_remove_tree(const char *path, frl_error *error);
