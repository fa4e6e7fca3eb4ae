// Replay: the newest transitions of all slots, in the order added, in tables that the backend owns.
//
// Observations lie in a ring of their own, each once. A transition names its two observations, and links to
// the one that follows it in its episode. So nothing depends on which rows are neighbours.
// That ring has only an observation's numbers: each image keeps its frames apart (frames.h).
#pragma once

#include "core/replay/frames.h"

enum { FRL_LINK_FOLLOWING, FRL_LINK_OBSERVATION, FRL_LINK_NEXT_OBSERVATION, FRL_LINKS }; // columns
enum { FRL_VALUE_REWARD, FRL_VALUE_CONTINUES, FRL_VALUE_ACTION };

// A slot's newest transition.
typedef struct {
    bool open; // its episode goes on
    int64_t item, next_observation;
    int32_t links[FRL_LINKS];
} frl_replay_slot;

typedef struct {
    int observation_size, action_size, slots;
    int return_steps;
    double gamma;
    frl_replay_size size;
    int observation_rows;
    frl_state observations; // none if they have no numbers
    frl_state links, values;
    frl_sampler sampler;
    int image_count;
    frl_frames images[FRL_MAX_IMAGES];

    // The host's side. Transitions and observations are each numbered in the order added.
    frl_span stored;
    int64_t observations_added;
    int64_t starts;      // stored transitions that brought both their observations
    uint8_t *start_bits; // per row: it is one of those
    frl_replay_slot *newest;
    float *newest_observations; // per slot
    float *row;
    frl_ring_guard guard;
    bool short_of_frames; // a transition has been dropped for them
} frl_replay;

typedef struct {
    frl_observation obs;
    frl_node action;
    frl_node reward;          // discounted, over k steps: `n_steps`, or as many as replay has of the episode
    frl_observation next_obs; // after those
    frl_node discount;        // gamma^k, or zero after a termination
    frl_node weight;          // for importance; none if all rows count alike
} frl_batch;

// What `buffer_size` stands for. A dataset's size is simply its two counts.
frl_replay_size frl_replay_size_for(int64_t buffer_size, int observation_size);

frl_replay frl_replay_declare(frl_graph *g, const frl_spaces *spaces, const frl_settings *settings,
                              frl_replay_size size);

// A fresh sample in each run, normalised. `remaining` holds the share of the job that is left.
frl_batch frl_replay_sample(frl_graph *g, const frl_replay *replay, const frl_normalizer *normalizer,
                            frl_state remaining);

void frl_replay_allocate(frl_replay *replay, frl_arena *arena);
uint64_t frl_replay_host_bytes(const frl_replay *replay); // what that takes

// The tables that hold observations and frames. Gives their count.
enum { FRL_MAX_REPLAY_RINGS = 1 + FRL_MAX_IMAGES };
int frl_replay_rings(const frl_replay *replay, frl_row_ring rings[FRL_MAX_REPLAY_RINGS]);

// Takes each slot's transitions in their order.
void frl_replay_add(frl_replay *replay, frl_session *session, const frl_transition *transition);

// The slot's episode was abandoned, so its newest transition counts as truncated.
void frl_replay_restart(frl_replay *replay, int slot);

// After its tables and counters have been restored. False if the names of its frames cannot be right.
bool frl_replay_resume(frl_replay *replay, frl_session *session);

// Takes the steps of whole episodes, one after another, before any frl_replay_add. It ignores `slot`, and the
// last step of each episode has `ended`. These are the oldest transitions, so they are overwritten first.
void frl_replay_preload(frl_replay *replay, frl_session *session, const frl_transition *transition);
