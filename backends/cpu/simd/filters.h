// What the two methods of convolution share: a layer's geometry, and its filters laid out in strips.
#pragma once

#include "backends/cpu/simd/rowwise.h"
#include "backends/cpu/simd/strip.h"

#include <string.h>

typedef struct {
    frl_convolution c;
    int taps, padded_taps, positions, across; // `across` of the positions are in one line
    ptrdiff_t plane_floats;                   // of one filter's result in one block
    ptrdiff_t x_floats, y_floats;             // in one block
    ptrdiff_t line_floats;                    // from one line of windows to the next
    frl_cpu_word *tap_places;
    float *strips; // [strip][padded_taps][STRIP_FLOATS]: the weights, then the bias, or their gradients
} layer;

static layer layer_of(const frl_convolution *c) {
    frl_image in = c->input;
    frl_image out = frl_convolved(in, c->window, c->filters);
    layer l = {*c, in.channels * c->window.size * c->window.size, .positions = out.height * out.width,
               .across = out.width};
    l.padded_taps = frl_padded_taps(l.taps);
    l.plane_floats = (ptrdiff_t)l.positions * LANES;
    l.x_floats = frl_image_pixels(in) * LANES;
    l.y_floats = l.plane_floats * c->filters;
    l.line_floats = (ptrdiff_t)c->window.stride * in.width * LANES;
    l.tap_places = (frl_cpu_word *)c->scratch;
    l.strips = c->scratch + l.padded_taps;

    frl_cpu_word *place = l.tap_places;
    for (int channel = 0; channel < in.channels; channel++)
        for (int y = 0; y < c->window.size; y++)
            for (int x = 0; x < c->window.size; x++)
                *place++ = ((channel * in.height + y) * in.width + x) * LANES;
    memset(place, 0, (l.padded_taps - l.taps) * sizeof *place);
    return l;
}

// Where a filter's number for the first tap lies.
INLINE float *in_strips(const layer *l, int filter) {
    return l->strips + (ptrdiff_t)(filter / STRIP_FLOATS) * l->padded_taps * STRIP_FLOATS +
           filter % STRIP_FLOATS;
}

INLINE float *bias_in_strips(const layer *l, int filter) {
    return in_strips(l, filter) + (ptrdiff_t)(l->padded_taps - 1) * STRIP_FLOATS;
}

INLINE int window_place(const layer *l, int position) {
    return (position / l->across * l->c.input.width + position % l->across) * l->c.window.stride * LANES;
}

// Copies weights and a bias, or their gradients, into the strips. Either may be NULL.
static void pack_filters(const layer *l, const float *weights, const float *bias) {
    const frl_convolution *c = &l->c;
    for (int filter = 0; filter < c->filters; filter += LANES) {
        for (ptrdiff_t tap = 0; weights && tap < l->taps; tap += LANES)
            transpose_part(in_strips(l, filter) + tap * STRIP_FLOATS, STRIP_FLOATS, (int)(l->taps - tap),
                           weights + filter * c->stride + tap, c->stride, c->filters - filter);
        if (bias)
            store(bias_in_strips(l, filter), load(bias + filter));
    }
}

static void start_gradients(const layer *l) {
    const frl_convolution *c = &l->c;
    memset(l->strips, 0, sizeof(float) * l->padded_taps * FRL_ROUND_UP(c->filters, STRIP_FLOATS));
    pack_filters(l, c->accumulate[0] ? c->out : NULL, c->accumulate[1] ? c->bias_gradient : NULL);
}

// The bias's may be NULL.
static void unpack_gradients(const layer *l, float *bias_gradient) {
    const frl_convolution *c = &l->c;
    for (int filter = 0; filter < c->filters; filter += LANES) {
        for (ptrdiff_t tap = 0; tap < l->taps; tap += LANES)
            transpose_part(c->out + filter * c->stride + tap, c->stride, c->filters - filter,
                           in_strips(l, filter) + tap * STRIP_FLOATS, STRIP_FLOATS, l->taps - tap);
        if (bias_gradient)
            store(bias_gradient + filter, load(bias_in_strips(l, filter)));
    }
}

// Applies the epilogue to `floats` of the result, from `at`.
static void finish(const frl_convolution *c, ptrdiff_t at, ptrdiff_t floats) {
    frl_operand in[FRL_OP_INPUTS] = {{c->out + at, 0, LANES},
                                     {c->operand ? c->operand + at : NULL, 0, LANES}};
    if (c->epilogue)
        FRL_KERNELS.map[c->epilogue](c->out + at, in, 1, (int)(floats / LANES));
}
