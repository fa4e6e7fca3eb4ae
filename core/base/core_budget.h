// The cores that a process's learners share. A learner uses helper threads only up to its even share, so
// jobs never spin against each other. The share changes speed, never results.
#pragma once

#include <stdatomic.h>

typedef struct {
    int cores;           // min(affinity, cgroup quota)
    atomic_int learners; // jobs that are learning right now, not waiting for their actors
} frl_core_budget;

static inline int frl_core_share(frl_core_budget *budget) {
    int learners = atomic_load_explicit(&budget->learners, memory_order_relaxed);
    return learners <= 1 ? budget->cores : learners >= budget->cores ? 1 : budget->cores / learners;
}
