// How a job's learning keeps up with its acting. Plain data, so that a checkpoint can hold it as it is.
#pragma once

#include "core/base/limits.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int64_t trained_steps; // env steps whose bursts or rollouts have had their updates
    int64_t rollouts;
    double lag;        // recent mean, in updates
    int64_t lag_steps; // that the mean stands for

    // Lockstep: the updates behind each version of the policy that is still in use, in a ring.
    int64_t version_updates[FRL_MAX_POLICY_LAG + 1];

    // Free pacing.
    int64_t odd_steps; // learnt beyond a multiple of n_envs
    int64_t primed_steps, dropped_steps;
} frl_pace;

// Counts steps whose weights were `lag` updates old. Those more than `horizon` steps ago fade from the mean.
static inline void frl_pace_add_lag(frl_pace *pace, int64_t lag, int64_t steps, int64_t horizon) {
    pace->lag_steps = FRL_MIN(pace->lag_steps + steps, horizon);
    pace->lag += ((double)lag - pace->lag) * ((double)steps / (double)pace->lag_steps);
}

// For one that was read from a file.
static inline bool frl_pace_is_sound(const frl_pace *pace, int slots) {
    const int64_t counts[] = {pace->trained_steps, pace->rollouts,     pace->lag_steps,
                              pace->odd_steps,     pace->primed_steps, pace->dropped_steps};
    bool sound = pace->odd_steps < slots && pace->lag >= 0;
    for (size_t i = 0; i < FRL_COUNT(counts); i++)
        sound &= counts[i] >= 0 && counts[i] <= INT64_MAX / 2;
    for (size_t i = 0; i < FRL_COUNT(pace->version_updates); i++)
        sound &= pace->version_updates[i] >= 0;
    return sound;
}
