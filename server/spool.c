#include "server/spool.h"

#include "core/base/arena.h"
#include "core/base/file.h"
#include "core/base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

enum { WANTED_MEMORY_BYTES = 2 << 20, PAGE_BYTES = 4096, LARGEST_BLOCK_BYTES = 128 << 10 };

// A stream as a checkpoint holds it. Its first block lies at its number times the block's size.
typedef struct {
    int64_t place; // where its last block will go, which is not on disk
    uint64_t used; // of that block
    uint64_t hash; // of the blocks on disk, each seeded with the one before
} stream_end;

typedef struct {
    char *block; // the last
    stream_end end;
    int64_t unread_place; // of the first block that has not been read; `end.place` when only the last is left
    bool exhausted;
} spool_stream;

struct frl_spool {
    frl_arena arena;
    frl_run_dir *run;
    int descriptor;
    int failure; // an errno
    size_t block_bytes;
    int64_t free_place;
    int64_t stored_bytes; // up to the end of the last block on disk
    int64_t needed_bytes; // by checkpoints; until the restore, all that the file had
    int count;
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

static bool locate(frl_run_dir *run, char path[FRL_MAX_PATH_BYTES], frl_error *error) {
    char folder[FRL_MAX_PATH_BYTES];
    frl_run_dir_locate(run, folder);
    return frl_path_join(path, FRL_MAX_PATH_BYTES, folder,
                         FRL_RUN_CHECKPOINT_FOLDER "/" FRL_CHECKPOINT_RECORDING_FILE, error);
}

static int open_file(frl_run_dir *run, struct stat *status, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES];
    if (!frl_checkpoint_folder_make(run, path, error) || !locate(run, path, error))
        return -1;
    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (descriptor >= 0 && fstat(descriptor, status) == 0)
        return descriptor;
    frl_error_set(error, frl_write_failure(errno), "%s", frl_errno_text(errno));
    if (descriptor >= 0)
        close(descriptor);
    frl_checkpoint_folder_drop(run);
    return -1;
}

frl_spool *frl_spool_create(frl_run_dir *run, int streams, frl_error *error) {
    frl_arena arena = {0};
    size_t block_bytes = block_bytes_for(streams);
    frl_spool *spool = FRL_NEW(&arena, frl_spool, 1);
    spool_stream *all = FRL_NEW(&arena, spool_stream, streams);
    char *blocks = FRL_NEW(&arena, char, frl_spool_memory_bytes(streams));
    struct stat status;
    int descriptor = arena.failed ? -1 : open_file(run, &status, error);
    if (arena.failed)
        frl_error_set(error, FRL_NO_MEMORY, "out of memory");
    if (descriptor < 0) {
        frl_arena_free(&arena);
        return NULL;
    }
    *spool = (frl_spool){arena,
                         run,
                         descriptor,
                         .block_bytes = block_bytes,
                         .needed_bytes = status.st_size,
                         .count = streams,
                         .streams = all,
                         .loaded = blocks};
    for (int i = 0; i < streams; i++) {
        int64_t place = reserve_block(spool);
        all[i] =
            (spool_stream){blocks + (i + 1) * block_bytes, {place, sizeof place, 0}, .unread_place = place};
    }
    return spool;
}

static void drop_unneeded(frl_spool *spool) {
    if (ftruncate(spool->descriptor, spool->needed_bytes) != 0 && !spool->failure)
        spool->failure = errno;
}

void frl_spool_destroy(frl_spool *spool) {
    if (!spool)
        return;
    char path[FRL_MAX_PATH_BYTES];
    frl_error ignored;
    drop_unneeded(spool);
    close(spool->descriptor);
    if (spool->needed_bytes == 0 && locate(spool->run, path, &ignored) && unlink(path) == 0)
        frl_checkpoint_folder_drop(spool->run);
    frl_arena arena = spool->arena;
    frl_arena_free(&arena);
}

static void store_block(frl_spool *spool, spool_stream *stream) {
    int64_t next = reserve_block(spool);
    memcpy(stream->block, &next, sizeof next);
    if (!spool->failure && (lseek(spool->descriptor, stream->end.place, SEEK_SET) < 0 ||
                            !frl_write_all(spool->descriptor, stream->block, spool->block_bytes)))
        spool->failure = errno;
    spool->stored_bytes = FRL_MAX(spool->stored_bytes, stream->end.place + (int64_t)spool->block_bytes);
    stream->end = (stream_end){next, sizeof next,
                               XXH3_64bits_withSeed(stream->block, spool->block_bytes, stream->end.hash)};
}

void frl_spool_write(frl_spool *spool, int stream, const void *data, size_t size) {
    spool_stream *to = &spool->streams[stream];
    for (size_t done = 0; done < size;) {
        if (to->end.used == spool->block_bytes)
            store_block(spool, to);
        size_t part = FRL_MIN(size - done, spool->block_bytes - to->end.used);
        memcpy(to->block + to->end.used, (const char *)data + done, part);
        to->end.used += part;
        done += part;
    }
}

static bool load_block(frl_spool *spool, spool_stream *stream) {
    const size_t link_bytes = sizeof stream->end.place;
    if (spool->failure || stream->exhausted)
        return false;
    if (stream->unread_place == stream->end.place) {
        stream->exhausted = true;
        spool->cursor = stream->block + link_bytes;
        spool->left = stream->end.used - link_bytes;
        return true;
    }
    if (!frl_read_at(spool->descriptor, spool->loaded, spool->block_bytes, stream->unread_place)) {
        spool->failure = errno;
        return false;
    }
    if (spool->needed_bytes == 0)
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
    return !spool->failure ||
           frl_fail(error, frl_write_failure(spool->failure), "%s", frl_errno_text(spool->failure));
}

// Checkpoints.

#define ENDS "recorder.ends"
#define BLOCKS "recorder.blocks"

void frl_spool_checkpoint(frl_spool *spool, frl_checkpoint_writer *writer) {
    frl_checkpoint_add(writer, ENDS, NULL, 0);
    for (int i = 0; i < spool->count; i++)
        frl_checkpoint_append(writer, &spool->streams[i].end, sizeof(stream_end));
    frl_checkpoint_add_bulk(writer, BLOCKS);
    for (int i = 0; i < spool->count; i++)
        frl_checkpoint_append(writer, spool->streams[i].block, spool->streams[i].end.used);
    if (spool->stored_bytes > 0)
        frl_checkpoint_depend_on(writer, spool->descriptor);
    spool->needed_bytes = spool->stored_bytes;
}

static bool blocks_are_intact(frl_spool *spool, const spool_stream *stream) {
    uint64_t hash = 0;
    for (int64_t place = stream->unread_place, next = 0; place != stream->end.place; place = next) {
        if (!frl_read_at(spool->descriptor, spool->loaded, spool->block_bytes, place))
            return false;
        hash = XXH3_64bits_withSeed(spool->loaded, spool->block_bytes, hash);
        memcpy(&next, spool->loaded, sizeof next);
        if (next <= place || next > stream->end.place)
            return false;
        spool->stored_bytes = FRL_MAX(spool->stored_bytes, place + (int64_t)spool->block_bytes);
    }
    return hash == stream->end.hash;
}

static bool restore_streams(frl_spool *spool, const frl_checkpoint *checkpoint, frl_error *error) {
    size_t size = 0;
    const stream_end *ends = frl_checkpoint_find(checkpoint, ENDS, &size);
    bool fits = size == spool->count * sizeof *ends;
    uint64_t all_used = 0;
    for (int i = 0; fits && i < spool->count; i++) {
        fits = ends[i].used >= sizeof ends[i].place && ends[i].used <= spool->block_bytes &&
               ends[i].place >= 0 && ends[i].place <= 2 * FRL_MAX_DATASET_BYTES;
        all_used += ends[i].used;
    }
    if (!fits)
        return frl_checkpoint_unfit(checkpoint, ENDS, error);

    uint64_t offset = 0;
    for (int i = 0; i < spool->count; offset += ends[i++].used) {
        spool_stream *stream = &spool->streams[i];
        stream->end = ends[i];
        spool->free_place = FRL_MAX(spool->free_place, ends[i].place + (int64_t)spool->block_bytes);
        if (!frl_checkpoint_read(checkpoint, BLOCKS, all_used, offset, stream->block, ends[i].used, error))
            return false;
        if (!blocks_are_intact(spool, stream))
            return frl_fail(
                error, FRL_IO_FAILED,
                "%s/" FRL_RUN_CHECKPOINT_FOLDER "/" FRL_CHECKPOINT_RECORDING_FILE
                ", which holds the steps for save_dataset, is missing or damaged; put back a copy, "
                "or start a new job with init_from",
                frl_run_dir_path(spool->run));
    }
    return true;
}

bool frl_spool_restore(frl_spool *spool, const frl_checkpoint *checkpoint, frl_error *error) {
    if (checkpoint && !restore_streams(spool, checkpoint, error))
        return false;
    spool->needed_bytes = spool->stored_bytes;
    drop_unneeded(spool);
    return true;
}
