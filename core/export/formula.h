// A policy's `act` program as a formula of one raw observation, which is all that a format has to write out.
// What depends on no input is worked out here, and what no result needs is dropped.
#pragma once

#include "core/base/arena.h"
#include "core/graph/ops.h"
#include "core/policy/policy.h"

// Terms are the graph's ops, and these.
enum {
    FRL_TERM_OBSERVATION = FRL_OP_COUNT, // the raw input's numbers
    FRL_TERM_STATE,                      // a recurrent policy's, before the step
    FRL_TERM_ONE_HOT,                    // x with its discrete parts encoded
    FRL_TERM_MASK,                       // the input, as zeros and ones
    FRL_TERM_ROUND,                      // x as whole numbers, with ties to even
    FRL_TERM_KINDS,
};

enum { FRL_TERM_INPUTS = FRL_OP_INPUTS + FRL_OP_STATES };

// A row of floats, or a constant matrix. A slice lies inside its input, and a reduction runs along columns.
// An op's own inputs are constants only if it is element-wise, and all of them only if it is a copy.
typedef struct frl_term frl_term;
struct frl_term {
    int kind;
    int rows, cols;
    frl_term *inputs[FRL_TERM_INPUTS]; // the op's inputs, then its states as constants
    int first;                         // as in the op
    frl_image image;                   // likewise
    frl_window window;                 // likewise
    float scale;                       // of an FRL_OP_PIXELS, whose `first` is its image's number
    const float *data;                 // of an FRL_OP_CONSTANT; finite
    int index;                         // in the formula
    int last_reader;                   // the index of the last term that reads it; the count for a result
    char name[FRL_MAX_STATE_NAME_BYTES + 16]; // letters, digits and '_'; ends in '_' and the index
};

typedef struct {
    const frl_policy *policy;
    const frl_spaces *spaces;
    frl_term **terms;              // each after its inputs
    frl_term *action, *next_state; // neither is a constant; only a recurrent policy has the second
    int count, capacity;
    frl_term *storage;
    frl_arena arena;
} frl_formula;

// The policy must outlive the formula, which needs freeing even on failure.
bool frl_formula_derive(frl_formula *formula, const frl_policy *policy, frl_error *error);
void frl_formula_free(frl_formula *formula);

// FRL_BAD_INPUT: the format has no mapping for this term.
bool frl_term_unmapped(const frl_term *term, const char *format, frl_error *error);

// The weights of one of the policy's states.
const float *frl_state_weights(const frl_policy *policy, frl_state state);
