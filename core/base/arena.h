// Zeroed, cache-line-aligned memory that is freed all at once. Large blocks cost nothing until touched.
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    struct frl_arena_block *blocks;
    size_t bytes; // asked for so far
    bool failed;  // some allocation gave NULL, so a run of them can be checked once
} frl_arena;

void *frl_arena_alloc(frl_arena *arena, size_t count, size_t item_bytes);

// Not zeroed, for a caller that writes it all.
void *frl_arena_alloc_raw(frl_arena *arena, size_t bytes);

// Whole pages: of a file, which may then be closed, or with -1 of fresh memory. On failure errno is set.
void *frl_arena_map(frl_arena *arena, int descriptor, size_t bytes);

void frl_arena_free(frl_arena *arena);

#define FRL_NEW(arena, type, count) ((type *)frl_arena_alloc(arena, (size_t)(count), sizeof(type)))
