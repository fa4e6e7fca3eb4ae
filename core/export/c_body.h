// The statements of a C export's function.
#pragma once

#include "core/export/c_text.h"
#include "core/export/formula.h"

typedef struct {
    frl_buffer constants;  // definitions, to go before the function
    frl_buffer statements; // from the parameters of the function to `action` and `state`
    unsigned functions;    // that they call, from c_math.h
    size_t scratch_floats; // in their local arrays
} frl_c_body;

// The body needs freeing even on failure.
bool frl_c_body_write(frl_c_body *body, frl_formula *formula, const char *prefix, frl_error *error);
void frl_c_body_free(frl_c_body *body);
