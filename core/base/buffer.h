// A growable byte string. After a failed allocation it ignores appends, so callers check once at the end.
#pragma once

#include "core/base/error.h"

#include <stddef.h>

typedef struct {
    char *data; // terminated by a zero byte that `size` leaves out; NULL until the first append
    size_t size;
    size_t capacity;
    bool failed;
} frl_buffer;

// Adds `size` bytes for the caller to fill. NULL when memory has run out.
void *frl_buffer_extend(frl_buffer *buffer, size_t size);
void frl_buffer_append(frl_buffer *buffer, const void *data, size_t size);
void frl_buffer_printf(frl_buffer *buffer, const char *format, ...) FRL_PRINTF(2);
void frl_buffer_clear(frl_buffer *buffer); // keeps the memory
void frl_buffer_free(frl_buffer *buffer);
