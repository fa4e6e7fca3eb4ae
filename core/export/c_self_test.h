// A C export's test vectors, the function that checks them, and a main that calls it.
#pragma once

#include "core/export/c_text.h"
#include "core/export/test_vectors.h"

void frl_c_declare_test_vectors(frl_c_text text, const frl_formula *formula);
void frl_c_write_self_test(frl_c_text text, const frl_formula *formula, const frl_test_vectors *vectors);
