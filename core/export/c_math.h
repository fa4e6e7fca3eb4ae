// The functions that a C export brings in place of libm's.
#pragma once

#include "core/export/c_text.h"

enum {
    FRL_C_MIN = 1,
    FRL_C_MAX = 2,
    FRL_C_SQRT = 4,
    FRL_C_EXP = 8,
    FRL_C_LOG = 16,
    FRL_C_TANH = 32,
    FRL_C_ELU = 64,
    FRL_C_ROUND = 128,
};

// Defines those in the set, and no other that would be unused.
void frl_c_write_math(frl_c_text text, unsigned functions);
