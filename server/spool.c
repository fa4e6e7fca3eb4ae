#include "server/spool.h"

#include "core/base/arena.h"
#include "core/base/file.h"
#include "core/base/system.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { WANTED_MEMORY_BYTES = 2 << 20, PAGE_BYTES = 4096, LARGEST_BLOCK_BYTES = 128 << 10 };

typedef struct {
    char *block; // the last, which is not on disk
    size_t used;
    int64_t place;        // where it will go
    int64_t unread_place; // of the first block that has not been read; `place` when only the last is left
    bool exhausted;
} spool_stream;

struct frl_spool {
    frl_arena arena;
    int descriptor;
    int failure; // an errno
    size_t block_bytes;
    int64_t free_place;
    spool_stream *streams;

    char *loaded; // the block that is being read
    const char *cursor;
    size_t left;
};

static size_t block_bytes_for(int streams) {
    return FRL_MIN(LARGEST_BLOCK_BYTES, FRL_ROUND_UP(WANTED_MEMORY_BYTES / streams, PAGE_BYTES));
}

uint64_t frl_spool_memory_bytes(int streams) {
    return (uint64_t)(streams + 1) * block_bytes_for(streams);
}

static int64_t reserve_block(frl_spool *spool) {
    return (spool->free_place += (int64_t)spool->block_bytes) - (int64_t)spool->block_bytes;
}

frl_spool *frl_spool_create(const char *folder, int streams, frl_error *error) {
    frl_arena arena = {0};
    size_t block_bytes = block_bytes_for(streams);
    frl_spool *spool = FRL_NEW(&arena, frl_spool, 1);
    spool_stream *all = FRL_NEW(&arena, spool_stream, streams);
    char *blocks = FRL_NEW(&arena, char, frl_spool_memory_bytes(streams));
    int descriptor = arena.failed ? -1 : frl_file_unnamed(folder, error);
    if (arena.failed)
        frl_error_set(error, FRL_NO_MEMORY, "out of memory");
    if (descriptor < 0) {
        frl_arena_free(&arena);
        return NULL;
    }
    *spool = (frl_spool){arena, descriptor, .block_bytes = block_bytes, .streams = all, .loaded = blocks};
    for (int i = 0; i < streams; i++) {
        int64_t place = reserve_block(spool);
        all[i] = (spool_stream){blocks + (i + 1) * block_bytes, sizeof place, place, .unread_place = place};
    }
    return spool;
}

void frl_spool_destroy(frl_spool *spool) {
    if (!spool)
        return;
    close(spool->descriptor);
    frl_arena arena = spool->arena;
    frl_arena_free(&arena);
}

static void store_block(frl_spool *spool, spool_stream *stream) {
    int64_t next = reserve_block(spool);
    memcpy(stream->block, &next, sizeof next);
    if (!spool->failure && (lseek(spool->descriptor, stream->place, SEEK_SET) < 0 ||
                            !frl_write_all(spool->descriptor, stream->block, spool->block_bytes)))
        spool->failure = errno;
    stream->place = next;
    stream->used = sizeof next;
}

void frl_spool_write(frl_spool *spool, int stream, const void *data, size_t size) {
    spool_stream *to = &spool->streams[stream];
    for (size_t done = 0; done < size;) {
        if (to->used == spool->block_bytes)
            store_block(spool, to);
        size_t part = FRL_MIN(size - done, spool->block_bytes - to->used);
        memcpy(to->block + to->used, (const char *)data + done, part);
        to->used += part;
        done += part;
    }
}

static bool load_block(frl_spool *spool, spool_stream *stream) {
    const size_t link_bytes = sizeof stream->place;
    if (spool->failure || stream->exhausted)
        return false;
    if (stream->unread_place == stream->place) {
        stream->exhausted = true;
        spool->cursor = stream->block + link_bytes;
        spool->left = stream->used - link_bytes;
        return true;
    }
    ssize_t size = pread(spool->descriptor, spool->loaded, spool->block_bytes, stream->unread_place);
    if (size != (ssize_t)spool->block_bytes) {
        spool->failure = size < 0 ? errno : EIO;
        return false;
    }
    frl_system_release_range(spool->descriptor, stream->unread_place, spool->block_bytes);
    memcpy(&stream->unread_place, spool->loaded, link_bytes);
    spool->cursor = spool->loaded + link_bytes;
    spool->left = spool->block_bytes - link_bytes;
    return true;
}

bool frl_spool_read(frl_spool *spool, int stream, void *data, size_t size) {
    for (size_t done = 0; done < size;) {
        if (spool->left == 0 && !load_block(spool, &spool->streams[stream]))
            return false;
        size_t part = FRL_MIN(size - done, spool->left);
        memcpy((char *)data + done, spool->cursor, part);
        spool->cursor += part;
        spool->left -= part;
        done += part;
    }
    return true;
}

bool frl_spool_check(const frl_spool *spool, frl_error *error) {
    return !spool->failure || frl_fail(error, FRL_IO_FAILED, "%s", frl_errno_text(spool->failure));
}
