// Gives each computed term of a formula a local array, which later terms use again.
#pragma once

#include "core/export/formula.h"

typedef struct {
    int *array_of; // by a term's index; -1 for a constant or an input
    int *sizes;    // of the arrays
    int count;
} frl_c_scratch;

// The result lies in the formula's arena. Terms of one column share arrays only with each other, so that a
// loop can go on reading one while it writes others.
frl_c_scratch frl_c_scratch_plan(frl_formula *formula);
