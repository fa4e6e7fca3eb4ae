// Finding NaN and infinities, at about the speed of memory.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// The index of the first value that is not finite, or -1.
int64_t frl_find_non_finite(const float *values, size_t count);

// The same, for only the first `checked` values of each row of `width`.
int64_t frl_find_non_finite_in_rows(const float *values, size_t rows, size_t width, size_t checked);

static inline bool frl_all_finite(const float *values, size_t count) {
    return frl_find_non_finite(values, count) < 0;
}
