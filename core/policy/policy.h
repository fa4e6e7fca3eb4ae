// A policy is everything between a raw observation and an action in the env's units: a graph and its
// weights. Whoever runs one needs to know no algorithm.
#pragma once

#include "core/base/buffer.h"
#include "core/env/transforms.h"

typedef struct frl_policy frl_policy;

// A held key is new at each multiple of `period` steps, and every `steps` steps from there. A period of 0
// stands for an episode.
typedef struct {
    int steps, period;
} frl_key_holding;

// What a policy needs for each slot, beyond an observation and a fresh key. Zeros where it needs nothing.
typedef struct {
    int memory_size; // floats that last from step to step, and are zero at each episode's start
    frl_key_holding holding;
    bool recurrent; // the deterministic action uses the memory too, which otherwise only serves exploration
} frl_slot_needs;

// Appends the policy as a safetensors file. The same policy always gives the same bytes.
bool frl_policy_encode(const frl_policy *policy, frl_buffer *out, frl_error *error);

// Checks everything in the bytes and keeps no pointer to them. NULL with FRL_BAD_INPUT for a bad file.
frl_policy *frl_policy_decode(const void *data, size_t size, frl_error *error);
void frl_policy_destroy(frl_policy *policy);

const char *frl_policy_algo(const frl_policy *policy);
const char *frl_policy_env(const frl_policy *policy);
frl_transforms frl_policy_transforms(const frl_policy *policy); // of that env

// The env's spaces, with frames stacked and the action box narrowed by the job's `action_bounds`.
const frl_spaces *frl_policy_spaces(const frl_policy *policy);
frl_slot_needs frl_policy_needs(const frl_policy *policy);

// The floats that its user carries from step to step: the memory, if the policy is recurrent, and else none.
int frl_policy_state_size(const frl_policy *policy);

// All that changes in training, normaliser included, as one array that the policy owns.
size_t frl_policy_weight_count(const frl_policy *policy);
const float *frl_policy_weights(const frl_policy *policy);
void frl_policy_set_weights(frl_policy *policy, const void *weights); // may be unaligned
