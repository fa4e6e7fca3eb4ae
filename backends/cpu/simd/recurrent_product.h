// A step's products with the hidden values' weights, which are one square matrix for each gate. With few
// sequences each weight is used once a step, so the time goes into fetching them. They are packed as panels
// of a few vectors' width that are read straight through, and that serve all the sequences at once.
#pragma once

#include "backends/cpu/recurrence_kernels.h"
#include "backends/cpu/simd/transpose_part.h"

#include <string.h>

// The sums, a broadcast for each sequence and one weight must fit in the registers.
#if FRL_LANES == 16 || defined(NEON)
enum { TILE_SEQUENCES = 4 };
#else
enum { TILE_SEQUENCES = 2 + HAS_FMA };
#endif
enum { PANEL_VECTORS = 4, PANEL_UNITS = PANEL_VECTORS * LANES };

// The scanner's memory, in which a gate's units take `part` floats.
typedef struct {
    float *panels; // [gate][panel][width][the panel's vectors]
    float *bias;   // [gate]
    float *sums;   // [sequence][gate]
    ptrdiff_t part, width;
    int gates;
} packing;

INLINE packing packing_of(const frl_scanner *scanner) {
    packing p = {scanner->memory, .part = frl_trace_part_cols(scanner->layer), .width = scanner->layer.width,
                 .gates = frl_cell_gates(scanner->layer.cell)};
    p.bias = p.panels + p.gates * p.part * p.width;
    p.sums = p.bias + p.gates * p.part;
    return p;
}

INLINE float *panel_at(const packing *p, int gate, ptrdiff_t first_unit) {
    return p->panels + (gate * p->part + first_unit) * p->width;
}

INLINE int panel_vectors(const packing *p, ptrdiff_t first_unit) {
    return (int)FRL_MIN(PANEL_VECTORS, FRL_CEIL_DIV(p->width - first_unit, LANES));
}

static void pack_panel(const packing *p, bool backward, int gate, ptrdiff_t first_unit, const float *matrix,
                       ptrdiff_t stride) {
    float *out = panel_at(p, gate, first_unit);
    ptrdiff_t floats = (ptrdiff_t)panel_vectors(p, first_unit) * LANES;
    for (ptrdiff_t k = 0; backward && k < p->width; k++)
        for (ptrdiff_t at = 0; at < floats; at += LANES)
            store(out + k * floats + at, load(matrix + k * stride + first_unit + at));
    for (ptrdiff_t at = 0; !backward && at < floats; at += LANES)
        for (ptrdiff_t k = 0; k < p->width; k += LANES)
            transpose_part(out + k * floats + at, floats, p->width - k,
                           matrix + (first_unit + at) * stride + k, stride, p->width - first_unit - at);
}

static void pack_recurrent_weights(const frl_scanner *scanner, const float *weights, ptrdiff_t stride,
                                   const float *bias) {
    packing p = packing_of(scanner);
    memset(p.bias, 0, p.gates * p.part * sizeof(float));
    for (int gate = 0; gate < p.gates; gate++) {
        for (ptrdiff_t unit = 0; unit < p.width; unit += PANEL_UNITS)
            pack_panel(&p, scanner->backward, gate, unit, weights + gate * p.width * stride, stride);
        if (bias)
            memcpy(p.bias + gate * p.part, bias + gate * p.width, p.width * sizeof(float));
    }
}

typedef struct {
    float *sums;
    const float *panel;
    const float *const *factors; // for each sequence
    ptrdiff_t first_factor, depth, sums_stride;
} panel_product;

#define EACH_PANEL_SUM(sequences, vectors) \
    UNROLL for (int v = 0; v < (vectors); v++) UNROLL for (int s = 0; s < (sequences); s++)

INLINE void panel_tile(int sequences, int vectors, const panel_product *p) {
    vec sums[TILE_SEQUENCES][PANEL_VECTORS];
    EACH_PANEL_SUM(sequences, vectors) sums[s][v] = (vec){0};
    const float *weights = p->panel;
    for (ptrdiff_t k = p->first_factor; k < p->first_factor + p->depth; k++, weights += vectors * LANES) {
        EACH_PANEL_SUM(sequences, vectors)
        sums[s][v] = multiply_add(splat(p->factors[s][k]), load(weights + v * LANES), sums[s][v]);
    }
    EACH_PANEL_SUM(sequences, vectors) store(p->sums + s * p->sums_stride + v * LANES, sums[s][v]);
}

INLINE void panel_tile_of_width(int sequences, int vectors, const panel_product *p) {
    switch (vectors) {
    case 1: panel_tile(sequences, 1, p); break;
    case 2: panel_tile(sequences, 2, p); break;
    case 3: panel_tile(sequences, 3, p); break;
    default: panel_tile(sequences, PANEL_VECTORS, p); break;
    }
}

static void run_panel_tile(int sequences, int vectors, const panel_product *p) {
    if (sequences == 1)
        panel_tile_of_width(1, vectors, p);
    else if (sequences == 2)
        panel_tile_of_width(2, vectors, p);
    else if (sequences == 3 && TILE_SEQUENCES > 3)
        panel_tile_of_width(TILE_SEQUENCES - 1, vectors, p);
    else
        panel_tile_of_width(TILE_SEQUENCES, vectors, p);
}

// sums[sequence][gate] = the gate's matrix times the sequence's factors: going forward the same for each
// gate, and going back each gate's own part. Odd steps take the panels in reverse, to begin with those that
// are still in cache.
static void recurrent_products(frl_scanner *scanner, const packing *p, const float *const *factors,
                               int count) {
    bool reverse = scanner->odd_step = !scanner->odd_step;
    ptrdiff_t last_unit = (p->width - 1) / PANEL_UNITS * PANEL_UNITS;
    ptrdiff_t sums_stride = p->gates * p->part;
    for (int i = 0; i < p->gates; i++)
        for (ptrdiff_t j = 0; j <= last_unit; j += PANEL_UNITS) {
            int gate = reverse ? p->gates - 1 - i : i;
            ptrdiff_t unit = reverse ? last_unit - j : j;
            for (int s = 0; s < count; s += TILE_SEQUENCES)
                run_panel_tile(FRL_MIN(TILE_SEQUENCES, count - s), panel_vectors(p, unit),
                               &(panel_product){p->sums + s * sums_stride + gate * p->part + unit,
                                                panel_at(p, gate, unit), factors + s,
                                                scanner->backward ? gate * p->part : 0, p->width,
                                                sums_stride});
        }
}
