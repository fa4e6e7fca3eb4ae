// A policy is everything between a raw observation and an action in the env's units: a graph and its
// weights. Whoever runs one needs to know no algorithm.
#pragma once

#include "core/base/buffer.h"
#include "core/env/spaces.h"

typedef struct frl_policy frl_policy;

// Appends the policy as a safetensors file. The same policy always gives the same bytes.
bool frl_policy_encode(const frl_policy *policy, frl_buffer *out, frl_error *error);

// Checks everything in the bytes and keeps no pointer to them. NULL with FRL_BAD_INPUT for a bad file.
frl_policy *frl_policy_decode(const void *data, size_t size, frl_error *error);
void frl_policy_destroy(frl_policy *policy);

const char *frl_policy_algo(const frl_policy *policy);
const char *frl_policy_env(const frl_policy *policy);

// The env's spaces, with the action box narrowed by the job's `action_bounds`.
const frl_spaces *frl_policy_spaces(const frl_policy *policy);

// All that changes in training, normaliser included, as one array that the policy owns.
size_t frl_policy_weight_count(const frl_policy *policy);
const float *frl_policy_weights(const frl_policy *policy);
void frl_policy_set_weights(frl_policy *policy, const void *weights); // may be unaligned
