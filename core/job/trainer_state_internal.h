// What saving a trainer and checking a restored one share.
#pragma once

#include "core/job/trainer_internal.h"

// No counter gets near this, and sums of a few of them cannot overflow.
#define FRL_LARGEST_COUNT (1LL << 60)

static inline bool frl_is_count(int64_t value) {
    return value >= 0 && value <= FRL_LARGEST_COUNT;
}

// The rows of replay's transitions that have ever been written.
static inline int frl_filled_rows(const frl_replay *replay) {
    return (int)FRL_MIN(replay->stored.end, replay->size.steps);
}

typedef struct {
    struct {
        int first, count;
    } runs[2 * FRL_MAX_TREE_LEVELS];
    int count;
} frl_row_runs;

frl_row_runs frl_rows_to_keep(const frl_learner *learner, int id); // of the state with this id
bool frl_is_replay_table(const frl_replay *replay, int id);
frl_row_ring frl_ring_with_table(const frl_replay *replay, int id); // zeros if it is no ring

// Each gives NULL, or the name of what would lead a later round astray. The first is for the numbers that say
// how much else there is to restore, and the second for all the rest.
const char *frl_trainer_unsound_position(const frl_trainer *trainer);
const char *frl_trainer_unsound_storage(const frl_trainer *trainer);
