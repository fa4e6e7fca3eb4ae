// The product that a convolution and its weight gradient share. A strip is two vectors of filters, and the
// image is broadcast from where it lies, a number at a time:
//
//     sums[i][filter] += the sum over j of x[bases[i] + offsets[j]] * panel[j][filter]
//
// An input's place is that of a site, which is one row at one position of the window, plus that of a tap of
// the filters. The forward pass sums over taps for each site, and the gradient over sites for each tap.
#pragma once

#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/tile.h"
#include "backends/cpu/simd/transpose_part.h"
#include "core/base/error.h"

enum { STRIP_VECTORS = 2, STRIP_FLOATS = STRIP_VECTORS * LANES, STRIP_OUTS = TILE_OUTS == 8 ? 8 : 6 };
_Static_assert(FRL_STRIP_OUTS_MULTIPLE % STRIP_OUTS == 0, "the scratch space must hold whole tiles");

typedef struct {
    float *sums;
    const float *start; // what every sum begins as; NULL to add to `sums`
    const float *x, *panel;
    const frl_cpu_word *bases, *offsets; // `bases` and `sums` are padded to whole tiles
    int count, depth;
    ptrdiff_t ahead; // how much further on in x later calls will read
} strip;

INLINE void strip_tile(int outs, int vectors, int first, const strip *s) {
    float *sums = s->sums + (ptrdiff_t)first * STRIP_FLOATS;
    const float *x[STRIP_OUTS];
    tile t;
    UNROLL for (int o = 0; o < outs; o++) x[o] = s->x + s->bases[first + o];
    EACH_SUM(outs, vectors) t.sums[o][v] = s->start ? load(s->start + v * LANES) : (vec){0};

    const float *panel = s->panel;
    const float *later = x[0] + s->ahead;
    const frl_cpu_word *offset = s->offsets;
    const frl_cpu_word *end = offset + s->depth;
    do {
        size_t at = *offset;
        __builtin_prefetch(later + at, 0, 2);
        vec filters[STRIP_VECTORS];
        UNROLL for (int v = 0; v < vectors; v++) filters[v] = load(panel + v * LANES);
        EACH_SUM(outs, vectors) t.sums[o][v] = multiply_add(splat(x[o][at]), filters[v], t.sums[o][v]);
        panel += STRIP_FLOATS;
    } while (++offset != end);
    if (!s->start) // added last, so that a long batch loses fewer digits
        EACH_SUM(outs, vectors) t.sums[o][v] += load(sums + o * STRIP_FLOATS + v * LANES);
    EACH_SUM(outs, vectors) store(sums + o * STRIP_FLOATS + v * LANES, t.sums[o][v]);
}

// The last tile may run past `count`.
static void run_strip(const strip *s, int filters) {
    for (int first = 0; first < s->count; first += STRIP_OUTS)
        if (filters <= LANES)
            strip_tile(STRIP_OUTS, 1, first, s);
        else if (s->count - first > 4)
            strip_tile(STRIP_OUTS, STRIP_VECTORS, first, s);
        else if (s->count - first > 2)
            strip_tile(4, STRIP_VECTORS, first, s);
        else
            strip_tile(2, STRIP_VECTORS, first, s);
}
