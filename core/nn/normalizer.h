// Observation and reward normalisation, after Stable-Baselines3's VecNormalize. Storage holds raw values, and
// programs normalise what they read, with the statistics that were last published.
#pragma once

#include "core/base/arena.h"
#include "core/graph/backend.h"
#include "core/job/settings.h"
#include "core/replay/transition.h"

// Welford's running mean and sum of squared deviations, per column.
typedef struct {
    double count;
    double *means, *deviations;
} frl_moments;

typedef struct {
    const frl_settings *settings;
    int observation_size;
    frl_state observation_mean, observation_std, return_std; // each is "none" when it is turned off

    frl_moments observations, returns;
    double *discounted_returns; // per slot
    float *staging;
} frl_normalizer;

frl_normalizer frl_normalizer_declare(frl_graph *g, const frl_settings *settings, int observation_size);
frl_node frl_normalize_observation(frl_graph *g, const frl_normalizer *normalizer, frl_node raw);
frl_node frl_normalize_reward(frl_graph *g, const frl_normalizer *normalizer, frl_node raw);

void frl_normalizer_allocate(frl_normalizer *normalizer, frl_arena *arena);
void frl_normalizer_add(frl_normalizer *normalizer, const frl_transition *transition);
void frl_normalizer_restart(frl_normalizer *normalizer, int slot); // its episode was abandoned
void frl_normalizer_publish(frl_normalizer *normalizer, frl_session *session);

// Takes up published statistics of observations, as if they came from `count` of them.
void frl_normalizer_inherit(frl_normalizer *normalizer, const float *means, const float *stds, double count);
