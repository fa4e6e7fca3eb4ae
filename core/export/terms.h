// Adds terms to a formula, each in its simplest form. Lack of memory shows only in the formula's arena.
#pragma once

#include "core/export/formula.h"

// Makes room for all that a graph of this many nodes can need.
void frl_terms_reserve(frl_formula *formula, int nodes);

frl_term *frl_term_add(frl_formula *formula, int kind, int cols, frl_term *x, frl_term *y);

// Zeros, which the caller may change through `data` unless that is NULL.
frl_term *frl_term_constant(frl_formula *formula, int cols, float **data);

// x, as a term that is not a constant.
frl_term *frl_term_varying(frl_formula *formula, frl_term *x);

frl_term *frl_term_concat(frl_formula *formula, frl_term *x, frl_term *y);
frl_term *frl_term_slice(frl_formula *formula, frl_term *x, int first, int cols); // zero outside x
frl_term *frl_term_elementwise(frl_formula *formula, frl_op op, int cols,
                               frl_term *const inputs[FRL_OP_INPUTS]);
