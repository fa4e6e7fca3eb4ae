// Uniform replay: one ring per slot. The rings are interleaved in one table that the backend owns, so the
// filled part is always its first rows. A row is (observation, next observation, action, reward, continues).
#pragma once

#include "core/nn/normalizer.h"

typedef struct {
    int observation_size, action_size;
    int steps;
    frl_state table, filled;

    int64_t added;
    float *row;
} frl_replay;

typedef struct {
    frl_node obs, action, reward, next_obs;
    frl_node discount; // gamma, or zero after a termination
} frl_batch;

// Replay holds the newest `steps` transitions, as long as they belong to at most `episodes` episodes.
typedef struct {
    int64_t steps, episodes;
} frl_replay_size;

// What `buffer_size` stands for. A dataset's size is simply its two counts.
frl_replay_size frl_replay_size_for(int64_t buffer_size);

frl_replay frl_replay_declare(frl_graph *g, const frl_spaces *spaces, const frl_settings *settings,
                              frl_replay_size size);

// A fresh uniform sample in each run, normalised.
frl_batch frl_replay_sample(frl_graph *g, const frl_replay *replay, const frl_normalizer *normalizer,
                            double gamma);

void frl_replay_allocate(frl_replay *replay, frl_arena *arena);

// Takes transitions in [step][slot] order. A step can be sampled once its last slot is in.
void frl_replay_add(frl_replay *replay, frl_session *session, const frl_transition *transition);

// Takes the steps of whole episodes, one after another, before any frl_replay_add. It ignores `slot`, and the
// last step of each episode has `ended`. These are the oldest transitions, so they are overwritten first.
void frl_replay_preload(frl_replay *replay, frl_session *session, const frl_transition *transition);
