// Inputs of the kind that a policy meets, and what fastrl's own inference makes of them.
#pragma once

#include "core/export/export.h"
#include "core/export/formula.h"

enum { FRL_TEST_VECTORS = 8 };

// A row for each vector. They are the steps of one episode, so each state is the last one's next.
typedef struct {
    float *observations; // raw
    uint8_t *pixels;
    float *masks;
    float *states;
    float *actions;
    float *tolerances; // of each number of the action, for arithmetic that rounds differently
    float *next_states, *state_tolerances;
} frl_test_vectors;

// The arrays lie in the formula's arena. FRL_BAD_INPUT if an action or a state is not finite.
bool frl_test_vectors_make(frl_test_vectors *vectors, frl_formula *formula, const frl_backend *backend,
                           frl_error *error);
