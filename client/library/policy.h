// Runs a policy for fastrl/policy.py, which mirrors these declarations.
#pragma once

#include "core/policy/policy.h"

typedef struct frl_predictor frl_predictor;

// What a call needs beyond the observations. The caller owns the arrays, which have a row for each of those.
typedef struct {
    frl_predictor *predictor;
    int64_t rows;
    const uint8_t *pixels; // frl_raw_pixel_bytes a row
    const float *masks;    // NULL allows every action
    float *memory;         // NULL for zeros
    float *actions;
    bool sampled;
    uint64_t key, held_key; // each row's random bits are derived from these
    frl_error error;
} frl_prediction;

frl_policy *frl_library_policy_open(const void *data, size_t size, frl_error *error);
void frl_library_policy_close(frl_policy *policy);

// Writes what the policy takes and gives as JSON, if it fits. Returns its length, or 0 if memory runs out.
size_t frl_library_policy_describe(const frl_policy *policy, char *text, size_t room);

// For one thread at a time. The policy must outlive it.
frl_predictor *frl_library_predictor_open(const frl_policy *policy, frl_error *error);
void frl_library_predictor_close(frl_predictor *predictor);

// `raw` has frl_visible_raw_size numbers a row. They are doubles so that one too large for a float is named.
bool frl_library_predict(frl_prediction *call, const double *raw);
