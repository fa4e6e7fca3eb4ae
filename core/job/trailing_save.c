#include "core/job/trailing_save.h"

#include "core/graph/backend.h"

#include <pthread.h>
#include <stdlib.h>

enum { PIECE_BYTES = 256 << 10 };

// Observations are numbered in the order added, and number n lies in row n % rows.
struct frl_trailing_save {
    frl_session *session;
    frl_state ring;
    int rows, piece_rows;
    size_t row_bytes;
    int64_t end;
    int64_t known_copied; // the trainer's own copy of `copied`

    pthread_mutex_t lock;
    pthread_cond_t advanced;
    int64_t copied; // those before it; INT64_MAX at the end
    float piece[];
};

static void announce(frl_trailing_save *save, int64_t copied) {
    pthread_mutex_lock(&save->lock);
    save->copied = copied;
    pthread_cond_signal(&save->advanced);
    pthread_mutex_unlock(&save->lock);
}

static void copy_ring(void *context, frl_checkpoint_writer *writer) {
    frl_trailing_save *save = context;
    for (int64_t next = save->copied; next < save->end && !frl_checkpoint_failed(writer);) {
        int row = (int)(next % save->rows);
        int count = (int)FRL_MIN(FRL_MIN(save->piece_rows, save->rows - row), save->end - next);
        frl_download_rows(save->session, save->ring, row, count, save->piece);
        announce(save, next += count);
        frl_checkpoint_append(writer, save->piece, count * save->row_bytes);
    }
    announce(save, INT64_MAX);
}

frl_trailing_save *frl_trailing_save_start(const frl_replay *replay, frl_session *session,
                                           frl_checkpoint_writer *writer) {
    size_t row_bytes = replay->observation_size * sizeof(float);
    int piece_rows = (int)FRL_MAX(1, PIECE_BYTES / row_bytes);
    frl_trailing_save *save = malloc(sizeof *save + piece_rows * row_bytes);
    if (!save) {
        frl_error error;
        frl_error_set(&error, FRL_NO_MEMORY, "out of memory for a checkpoint");
        frl_checkpoint_fail(writer, &error);
        return NULL;
    }
    int64_t oldest = FRL_MAX(0, replay->observations_added - replay->observation_rows);
    *save = (frl_trailing_save){
        .session = session,
        .ring = replay->observations,
        .rows = replay->observation_rows,
        .piece_rows = piece_rows,
        .row_bytes = row_bytes,
        .end = replay->observations_added,
        .known_copied = oldest,
        .copied = oldest,
    };
    pthread_mutex_init(&save->lock, NULL);
    pthread_cond_init(&save->advanced, NULL);
    frl_checkpoint_go_on_with(writer, copy_ring, save);
    return save;
}

static void await_copied(frl_trailing_save *save, int64_t count) {
    if (save->known_copied >= count)
        return;
    pthread_mutex_lock(&save->lock);
    while (save->copied < count)
        pthread_cond_wait(&save->advanced, &save->lock);
    save->known_copied = save->copied;
    pthread_mutex_unlock(&save->lock);
}

void frl_trailing_save_make_room(frl_trailing_save *save, int64_t observations_added) {
    await_copied(save, observations_added - save->rows);
}

void frl_trailing_save_finish(frl_trailing_save *save) {
    if (!save)
        return;
    await_copied(save, INT64_MAX);
    pthread_cond_destroy(&save->advanced);
    pthread_mutex_destroy(&save->lock);
    free(save);
}
