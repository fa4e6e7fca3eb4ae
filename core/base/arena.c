#include "core/base/arena.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { CACHE_LINE_BYTES = 64 };

struct frl_arena_block {
    struct frl_arena_block *next;
    void *mapping;
    size_t mapped_bytes;
};

// One block per allocation, so that sanitizers see each one's bounds.
static void *add_block(frl_arena *arena, size_t count, size_t item_bytes, bool zeroed) {
    size_t bytes = 0;
    struct frl_arena_block *block = NULL;
    if (!__builtin_mul_overflow(count, item_bytes, &bytes) && bytes < SIZE_MAX / 2) {
        size_t whole_bytes = sizeof *block + CACHE_LINE_BYTES + bytes;
        block = zeroed ? calloc(1, whole_bytes) : malloc(whole_bytes);
    }
    if (!block) {
        arena->failed = true;
        return NULL;
    }
    *block = (struct frl_arena_block){.next = arena->blocks};
    arena->blocks = block;
    arena->bytes += bytes;
    char *start = (char *)(block + 1);
    return start + (-(uintptr_t)start % CACHE_LINE_BYTES);
}

void *frl_arena_alloc(frl_arena *arena, size_t count, size_t item_bytes) {
    return add_block(arena, count, item_bytes, true);
}

void *frl_arena_alloc_raw(frl_arena *arena, size_t bytes) {
    return add_block(arena, bytes, 1, false);
}

void *frl_arena_map(frl_arena *arena, int descriptor, size_t bytes) {
    if (!frl_arena_alloc(arena, 0, 0))
        return NULL;
    int flags = descriptor < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED;
    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, descriptor, 0);
    if (mapping == MAP_FAILED) {
        arena->failed = true;
        return NULL;
    }
    arena->blocks->mapping = mapping;
    arena->blocks->mapped_bytes = bytes;
    arena->bytes += bytes;
    return mapping;
}

void frl_arena_free(frl_arena *arena) {
    while (arena->blocks) {
        struct frl_arena_block *next = arena->blocks->next;
        if (arena->blocks->mapping)
            munmap(arena->blocks->mapping, arena->blocks->mapped_bytes);
        free(arena->blocks);
        arena->blocks = next;
    }
    *arena = (frl_arena){0};
}
