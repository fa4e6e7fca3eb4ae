// Inputs of the kind that a policy meets, and what fastrl's own inference makes of them.
#pragma once

#include "core/export/export.h"
#include "core/export/formula.h"

enum { FRL_TEST_VECTORS = 8 };

// A row for each vector.
typedef struct {
    float *observations; // raw
    float *masks;
    float *actions;
    float *tolerances; // of each number of the action, for arithmetic that rounds differently
} frl_test_vectors;

// The arrays lie in the formula's arena. FRL_BAD_INPUT if an action is not finite.
bool frl_test_vectors_make(frl_test_vectors *vectors, frl_formula *formula, const frl_backend *backend,
                           frl_error *error);
