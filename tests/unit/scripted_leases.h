// Plays the daemon's part of free pacing for a scripted trainer, in whatever order a test likes.
#pragma once

#include "tests/unit/scripted.h"

typedef struct {
    int first_slot, slots;
    int64_t steps; // ordered of each slot
} scripted_lease;

// Collects the lease's next chunk into s->chunk, with the newest weights.
frl_order scripted_collect_lease(scripted *s, scripted_lease *lease, script *play);

// Learns from s->chunk, as if its weights had been those of `acted_with`.
void scripted_learn_chunk(scripted *s, const frl_order *order, frl_progress acted_with);

void scripted_deliver(scripted *s, scripted_lease *lease, script *play); // both, with no lag

// The rest of the job, from `count` leases that share the slots. The later ones are slower.
void scripted_train_free(scripted *s, script *play, int count);
