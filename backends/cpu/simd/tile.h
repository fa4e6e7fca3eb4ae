// The register tile that both matrix products are made of: `outs` scalars times `vectors` vectors.
#pragma once

#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/vector.h"

#include <stdbool.h>
#include <stddef.h>

// The sums, three operands and one broadcast must fit in the registers: 16 on AVX2, 32 on AVX-512 and NEON.
#if FRL_LANES == 16 || defined(NEON)
enum { TILE_OUTS = 8 };
#else
enum { TILE_OUTS = 4 };
#endif
enum { TILE_VECTORS = 3, MOST_OUTS = 8 };

// Weights that do not fit in the second-level cache. Products prefetch them.
INLINE bool is_large_layer(int outs, int ins) {
    return (int64_t)outs * ins >= 1 << 18;
}

typedef struct {
    vec sums[MOST_OUTS][TILE_VECTORS];
} tile;

#define EACH_SUM(outs, vectors) \
    UNROLL for (int o = 0; o < (outs); o++) UNROLL for (int v = 0; v < (vectors); v++)

INLINE void tile_step(tile *t, int outs, int vectors, const float *scalars, ptrdiff_t scalar_stride,
                      const float *operands, ptrdiff_t operand_stride) {
    vec loaded[TILE_VECTORS];
    UNROLL for (int v = 0; v < vectors; v++) loaded[v] = load(operands + v * operand_stride);
    EACH_SUM(outs, vectors)
    t->sums[o][v] = multiply_add(splat(scalars[o * scalar_stride]), loaded[v], t->sums[o][v]);
}

// What a tile prefetches: an address for each of its steps. A `step` of zero stands for nothing.
typedef struct {
    const char *at;
    ptrdiff_t step;
} lookahead;

INLINE lookahead spread_over(frl_upcoming upcoming, int outs, int vectors, int depth) {
    if (!upcoming.bytes)
        return (lookahead){0};
    ptrdiff_t steps = (ptrdiff_t)FRL_CEIL_DIV(outs, TILE_OUTS) * FRL_CEIL_DIV(vectors, TILE_VECTORS) * depth;
    return (lookahead){upcoming.data, FRL_CEIL_DIV(upcoming.bytes, steps)};
}

INLINE void look_ahead(lookahead *ahead) {
    __builtin_prefetch(ahead->at, 0, 2);
    ahead->at += ahead->step;
}

// How many of the vectors that are left the next tile takes. Two and two beat three and one.
INLINE int next_vectors(int left) {
    return left == 4 ? 2 : left < TILE_VECTORS ? left : TILE_VECTORS;
}

// Covers `count` outputs with calls of `run(outs, vectors, first_out, ...)` whose first two arguments are
// constants. A single vector takes a taller tile, to keep enough sums in flight.
#define COVER_OUTS(run, vectors, count, ...)                     \
    do {                                                         \
        const int tall = (vectors) == 1 ? MOST_OUTS : TILE_OUTS; \
        int out = 0;                                             \
        for (; out + tall <= (count); out += tall)               \
            run(tall, vectors, out, __VA_ARGS__);                \
        if (tall > 4 && out + 4 <= (count)) {                    \
            run(4, vectors, out, __VA_ARGS__);                   \
            out += 4;                                            \
        }                                                        \
        if (out + 2 <= (count)) {                                \
            run(2, vectors, out, __VA_ARGS__);                   \
            out += 2;                                            \
        }                                                        \
        if (out < (count))                                       \
            run(1, vectors, out, __VA_ARGS__);                   \
    } while (0)

#define COVER(run, vectors, count, ...)             \
    do {                                            \
        if ((vectors) == 3)                         \
            COVER_OUTS(run, 3, count, __VA_ARGS__); \
        else if ((vectors) == 2)                    \
            COVER_OUTS(run, 2, count, __VA_ARGS__); \
        else                                        \
            COVER_OUTS(run, 1, count, __VA_ARGS__); \
    } while (0)
