// The arithmetic of expressions: a table of operators and functions.
#pragma once

#include "core/base/rng.h"

enum { FRL_MAX_OPERANDS = 3 };

// Exactly one of the four functions is set.
typedef struct {
    const char *name;
    int arity;
    double (*each)(const double *operands); // of each element
    double (*whole)(const double *a, int n);
    double (*draw)(frl_rng *rng, const double *operands); // for each element

    void (*row)(const double *a, const double *b, int n, double *out); // n is the width of `a`
    int widths[2]; // that its operands' rows must have; 0 for any, but the same
    int out_width; // 0 for the first operand's
} frl_operation;

// NULL if there is none of this name and arity.
const frl_operation *frl_operation_find(const char *name, int arity);

// NULL past the end.
const frl_operation *frl_operation_at(int index);
