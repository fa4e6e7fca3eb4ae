// What the trainer, the agent and the file format know of a policy.
#pragma once

#include "core/policy/policy.h"
#include "core/policy/ports.h"

struct frl_policy {
    char algo[FRL_MAX_NAME_BYTES];
    char env[FRL_MAX_NAME_BYTES];
    frl_transforms transforms;
    frl_spaces spaces;
    frl_slot_needs needs;
    frl_graph *graph;
    float *weights; // of the graph's weight states, one after another
    size_t weight_count;
};

// Takes over the graph, even on failure, and checks that it is a policy for these spaces. The weights are
// zero.
frl_policy *frl_policy_create(frl_graph *graph, const char *algo, const char *env, const frl_spaces *spaces,
                              frl_error *error);

// For a policy with a held key, and no other. FRL_BAD_INPUT if the two disagree.
bool frl_policy_hold_keys(frl_policy *policy, frl_key_holding holding, frl_error *error);
