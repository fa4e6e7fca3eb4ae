// On-policy storage, with generalised advantage estimation.
//
// Step t of slot s is row t * slots + s. Each step names the row of `observations` that follows it: the next
// step's own, or a spare one after all the steps, which holds an episode's final observation or a chunk's
// last.
#pragma once

#include "core/nn/mlp.h"
#include "core/nn/normalizer.h"

typedef struct {
    int observation_size, action_size;
    int slots, size;                // size = slots * steps
    frl_state observations, values; // up to 2 * size rows
    frl_state records;              // (action, log-probability, reward, has a next value, episode goes on)
    frl_state successors, advantages, decays;
    frl_program value_program, advantage_program;

    int added, spare_rows;
    float *host_observations, *host_records;
    int32_t *host_successors;
} frl_rollout;

typedef struct {
    frl_node obs, action;
    frl_node log_prob; // under the policy that acted
    frl_node advantage, target_value;
} frl_minibatch;

frl_rollout frl_rollout_declare(frl_graph *g, const frl_spaces *spaces, int slots, int steps);

// Adds the programs that frl_rollout_finish runs, and returns the rollout's explained variance as a node of
// the last of them.
frl_node frl_rollout_estimate(frl_graph *g, frl_rollout *rollout, frl_mlp critic,
                              const frl_normalizer *normalizer, double gamma, double lambda);

// The run's window on a shuffle of the rollout, which is new for each pass.
frl_minibatch frl_rollout_sample(frl_graph *g, const frl_rollout *rollout, const frl_normalizer *normalizer);

void frl_rollout_allocate(frl_rollout *rollout, frl_arena *arena);
void frl_rollout_add(frl_rollout *rollout, const frl_transition *transition); // in [step][slot] order
void frl_rollout_truncate(frl_rollout *rollout, int slot);                    // between chunks

// Estimates the advantages of a full rollout, and makes room for the next.
void frl_rollout_finish(frl_rollout *rollout, frl_session *session);
