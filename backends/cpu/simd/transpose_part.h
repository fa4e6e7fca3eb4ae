// Transposition in memory, of a square of vectors that may be cut short on either side.
#pragma once

#include "backends/cpu/simd/vector.h"

#include <stddef.h>

INLINE void transpose_vectors(float *to, ptrdiff_t to_stride, ptrdiff_t stored, const float *from,
                              ptrdiff_t from_stride, ptrdiff_t loaded) {
    vec square[LANES];
    UNROLL for (int i = 0; i < LANES; i++) square[i] = i < loaded ? load(from + i * from_stride) : (vec){0};
    transpose(square);
    UNROLL for (int i = 0; i < LANES; i++) if (i < stored) store(to + i * to_stride, square[i]);
}

// Stores the first `stored` vectors of the transpose of `loaded` vectors and as many zeros as fill a square.
static void transpose_part(float *to, ptrdiff_t to_stride, ptrdiff_t stored, const float *from,
                           ptrdiff_t from_stride, ptrdiff_t loaded) {
    if (stored >= LANES && loaded >= LANES)
        transpose_vectors(to, to_stride, LANES, from, from_stride, LANES);
    else
        transpose_vectors(to, to_stride, stored, from, from_stride, loaded);
}
