#include "core/base/finite.h"

#include <float.h>
#include <math.h>

enum { BLOCK = 64 };

// With a fixed count and no early exit, so that the compiler makes vector code of it.
static bool block_is_finite(const float *values) {
    int bad = 0;
    for (int i = 0; i < BLOCK; i++)
        bad |= !(fabsf(values[i]) <= FLT_MAX);
    return !bad;
}

int64_t frl_find_non_finite(const float *values, size_t count) {
    size_t i = 0;
    while (i + BLOCK <= count && block_is_finite(values + i))
        i += BLOCK;
    for (; i < count; i++)
        if (!isfinite(values[i]))
            return (int64_t)i;
    return -1;
}

int64_t frl_find_non_finite_in_rows(const float *values, size_t rows, size_t width, size_t checked) {
    if (checked == width)
        return frl_find_non_finite(values, rows * width);
    for (size_t row = 0; checked && row < rows; row++) {
        int64_t bad = frl_find_non_finite(values + row * width, checked);
        if (bad >= 0)
            return (int64_t)(row * width) + bad;
    }
    return -1;
}
