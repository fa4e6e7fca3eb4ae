// One slot's step, as a view into a chunk.
#pragma once

#include "core/base/error.h"
#include "core/env/spaces.h"
#include "core/replay/chunk.h"

typedef struct {
    int slot;
    const float *observation;
    const float *action;
    const float *next_observation; // at an episode's end, the true final one
    const float *state;            // a recurrent policy's, as the step began
    float log_prob;
    float reward;
    bool terminated; // the next observation has no value
    bool ended;      // by termination or truncation
    bool unstable;
    bool lost_life; // it has ended, and its game has not
    bool ends_chunk;
    int chunk_slots; // the slot's next step is this many later in the chunk
} frl_transition;

// `ends_seen` counts the chunk's episode ends so far, so the steps must be taken in [step][slot] order.
frl_transition frl_chunk_transition(const frl_chunk *chunk, const frl_spaces *spaces, int step,
                                    int slot_in_chunk, int *ends_seen);

// Checks that the chunk answers the order for some of the job's `slots`, and holds only finite numbers.
bool frl_check_chunk(const frl_chunk *chunk, const frl_order *order, int slots, const frl_spaces *spaces,
                     frl_error *error);

// The same for a round's chunks, which must cover the slots in order.
bool frl_check_round(const frl_chunk *chunks, int chunk_count, const frl_order *order, int slots,
                     const frl_spaces *spaces, frl_error *error);
