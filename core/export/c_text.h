// Writes C source: code under the user's prefix, and literals that mean exactly what they were made from.
#pragma once

#include "core/base/buffer.h"
#include "core/base/number.h"

enum { FRL_MAX_C_PREFIX_BYTES = 32 }; // with the terminator

typedef struct {
    frl_buffer *out;
    const char *prefix;
} frl_c_text;

typedef struct {
    char text[512];
} frl_c_expression;

// FRL_BAD_INPUT unless symbols can start with it.
bool frl_c_check_prefix(const char *prefix, frl_error *error);

// As printf, with the prefix for the "policy" of each "policy_" in the format, and in capitals for "POLICY_".
void frl_c_code(frl_c_text text, const char *format, ...) FRL_PRINTF(2);

frl_number_text frl_c_float(float finite);

// Any bytes, in printable ASCII that holds no trigraph and cannot start or end a comment.
void frl_c_string(frl_c_text text, const char *string);

// One row of an initialiser, from numbers that lie `stride` apart.
void frl_c_row(frl_c_text text, const float *numbers, int count, size_t stride, bool in_braces);
