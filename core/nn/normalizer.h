// Observation and reward normalisation, after Stable-Baselines3's VecNormalize. Storage holds raw values, and
// programs normalise what they read, with the statistics that were last published.
#pragma once

#include "core/base/arena.h"
#include "core/env/images.h"
#include "core/graph/backend.h"
#include "core/job/settings.h"
#include "core/nn/observation.h"
#include "core/replay/transition.h"

// Welford's running mean and sum of squared deviations, per column.
typedef struct {
    double count;
    double *means, *deviations;
} frl_moments;

// A run of an observation's columns.
typedef struct {
    int first, size;
    frl_state mean, std; // none when it is turned off
    frl_moments moments;
} frl_normalized_columns;

typedef struct {
    const frl_settings *settings;
    frl_normalized_columns visible, critic_only; // apart, since a policy holds only the first
    int mask_size;
    frl_images images;
    frl_state return_std; // none when it is turned off

    frl_moments returns;
    double *discounted_returns; // per slot
    float *staging;
} frl_normalizer;

frl_normalizer frl_normalizer_declare(frl_graph *g, const frl_settings *settings, const frl_spaces *spaces);

// These read rows of a table of raw observations: those that `index` names, or without one the run's own. A
// policy's view touches no critic-only column.
frl_observation frl_observe(frl_graph *g, const frl_normalizer *normalizer, frl_state table, frl_node index);
frl_observation frl_observe_as_policy(frl_graph *g, const frl_normalizer *normalizer, frl_state table,
                                      frl_node index);

// The two halves of frl_observe, for storage that keeps frames apart from numbers.
frl_observation frl_observe_numbers(frl_graph *g, const frl_normalizer *normalizer, frl_state table,
                                    frl_node index);
frl_node frl_observe_image(frl_graph *g, const frl_normalizer *normalizer, frl_state table, frl_node index,
                           int first, frl_image image);

frl_node frl_read_mask(frl_graph *g, const frl_normalizer *normalizer, frl_state table, frl_node index);

frl_node frl_normalize_reward(frl_graph *g, const frl_normalizer *normalizer, frl_node raw);

void frl_normalizer_allocate(frl_normalizer *normalizer, frl_arena *arena);
void frl_normalizer_add(frl_normalizer *normalizer, const frl_transition *transition);
void frl_normalizer_restart(frl_normalizer *normalizer, int slot); // its episode was abandoned
void frl_normalizer_publish(frl_normalizer *normalizer, frl_session *session);

// Takes up published statistics of the visible columns, as if they came from `count` observations.
void frl_normalizer_inherit(frl_normalizer *normalizer, const float *means, const float *stds, double count);
