// A convolution and its two gradients, a block of rows at a time.
#pragma once

#include "backends/cpu/simd/product.h"
#include "backends/cpu/simd/strip.h"

#include <string.h>

// Sites at a time: their sums, or their panel, stay in the first-level cache.
enum { FORWARD_SITES = 96, GRADIENT_SITES = 144, CHANNELS_AT_ONCE = 8 };

typedef struct {
    frl_convolution c;
    int taps, padded_taps, positions, across; // `across` of the positions are in one line
    ptrdiff_t plane_floats, x_floats,
        y_floats;          // in one block: of a filter's result, the input and the result
    ptrdiff_t line_floats; // from one line of windows to the next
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

// Lists the sites of `count` positions, and pads them to a whole tile.
static void list_sites(frl_cpu_word *places, const layer *l, int first, int count, int rows) {
    for (int position = first; position < first + count; position++)
        for (int row = 0, window = window_place(l, position); row < rows; row++)
            *places++ = window + row;
    for (int i = 0; i < STRIP_OUTS; i++)
        places[i] = places[-1];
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

// Turns the sums of one position and up to a vector of filters back into rows along lanes.
static void put_position(float *y, const layer *l, float *sums, int rows, int filters) {
    for (ptrdiff_t row = 0; l->c.epilogue == FRL_OP_RELU && row < rows; row++) {
        vec sum = load(sums + row * STRIP_FLOATS);
        store(sums + row * STRIP_FLOATS, apply(FRL_OP_RELU, sum, sum, sum));
    }
    if (rows > 1)
        transpose_part(y, l->plane_floats, filters, sums, STRIP_FLOATS, rows);
    else
        for (int filter = 0; filter < FRL_MIN(filters, LANES); filter++)
            store(y + filter * l->plane_floats, splat(sums[filter]));
}

static void convolve_block(const layer *l, float *y, const float *x, int rows) {
    frl_cpu_word sites[FORWARD_SITES + STRIP_OUTS];
    vec sums[FORWARD_SITES * STRIP_VECTORS];
    for (int first = 0, count = 0; first < l->positions; first += count) {
        count = FRL_MIN(FORWARD_SITES / rows, l->positions - first);
        list_sites(sites, l, first, count, rows);
        for (int filter = 0; filter < l->c.filters; filter += STRIP_FLOATS) {
            int left = l->c.filters - filter;
            run_strip(&(strip){(float *)sums, bias_in_strips(l, filter), x, in_strips(l, filter), sites,
                               l->tap_places, count * rows, l->taps, l->line_floats},
                      left);
            for (int part = 0; part < FRL_MIN(left, STRIP_FLOATS); part += LANES)
                for (ptrdiff_t i = 0; i < count; i++)
                    put_position(y + (filter + part) * l->plane_floats + (first + i) * LANES, l,
                                 (float *)sums + i * rows * STRIP_FLOATS + part, rows, left - part);
        }
    }
}

// Applies the epilogue to `floats` of the result, from `at`.
static void finish(const frl_convolution *c, ptrdiff_t at, ptrdiff_t floats) {
    frl_operand in[FRL_OP_INPUTS] = {{c->out + at, 0, LANES},
                                     {c->operand ? c->operand + at : NULL, 0, LANES}};
    if (c->epilogue)
        c->epilogue_kernel(c->out + at, in, 1, (int)(floats / LANES));
}

// Each sum runs from the bias through the taps in order, so a row's result ignores its batch.
static void convolve(const frl_convolution *c) {
    layer l = layer_of(c);
    pack_filters(&l, c->is_packed ? NULL : c->weights, c->bias);
    for (ptrdiff_t block = 0; block * LANES < c->rows; block++) {
        convolve_block(&l, c->out + block * l.y_floats, c->x + block * l.x_floats,
                       (int)FRL_MIN(LANES, c->rows - block * LANES));
        if (c->epilogue != FRL_OP_RELU)
            finish(c, block * l.y_floats, l.y_floats);
    }
}

// Only real rows become sites, so the spare lanes never reach a sum.
static void add_block_gradient(const layer *l, const float *x, const float *dy, int rows) {
    frl_cpu_word sites[GRADIENT_SITES + STRIP_OUTS];
    vec panel[GRADIENT_SITES * STRIP_VECTORS];
    for (int first = 0, count = 0; first < l->positions; first += count) {
        count = FRL_MIN(GRADIENT_SITES / rows, l->positions - first);
        list_sites(sites, l, first, count, rows);
        for (int filter = 0; filter < l->c.filters; filter += STRIP_FLOATS) {
            int left = l->c.filters - filter;
            for (int part = 0; part < FRL_MIN(left, STRIP_FLOATS); part += LANES) {
                float *columns = (float *)panel + part;
                for (ptrdiff_t i = 0; i < count; i++)
                    transpose_part(columns + i * rows * STRIP_FLOATS, STRIP_FLOATS, rows,
                                   dy + (filter + part) * l->plane_floats + (first + i) * LANES,
                                   l->plane_floats, left - part);
                vec sum = {0};
                for (ptrdiff_t site = 0; site < (ptrdiff_t)count * rows; site++)
                    sum += load(columns + site * STRIP_FLOATS);
                store(bias_in_strips(l, filter + part), load(bias_in_strips(l, filter + part)) + sum);
            }
            run_strip(&(strip){in_strips(l, filter), NULL, x, (float *)panel, l->tap_places, sites, l->taps,
                               count * rows, l->line_floats},
                      left);
        }
    }
}

static void convolve_weight_gradient(const frl_convolution *c, float *bias_gradient,
                                     const bool accumulate[2]) {
    layer l = layer_of(c);
    memset(l.strips, 0, sizeof(float) * l.padded_taps * FRL_ROUND_UP(c->filters, STRIP_FLOATS));
    pack_filters(&l, accumulate[0] ? c->out : NULL, accumulate[1] ? bias_gradient : NULL);
    for (ptrdiff_t block = 0; block * LANES < c->rows; block++)
        add_block_gradient(&l, c->x + block * l.x_floats, c->dy + block * l.y_floats,
                           (int)FRL_MIN(LANES, c->rows - block * LANES));
    for (int filter = 0; filter < c->filters; filter += LANES) {
        for (ptrdiff_t tap = 0; tap < l.taps; tap += LANES)
            transpose_part(c->out + filter * c->stride + tap, c->stride, c->filters - filter,
                           in_strips(&l, filter) + tap * STRIP_FLOATS, STRIP_FLOATS, (int)(l.taps - tap));
        store(bias_gradient + filter, load(bias_in_strips(&l, filter)));
    }
}

// A few positions, and the taps of a few channels.
typedef struct {
    float *dx[TILE_VECTORS]; // at each position's window
    const float *dy, *weights;
    const frl_cpu_word *tap_places;
    ptrdiff_t dy_stride, weight_stride;
    int filters;
} spreading;

INLINE void spread_tile(int outs, int vectors, int tap, const spreading *s) {
    tile t;
    EACH_SUM(outs, vectors) t.sums[o][v] = (vec){0};
    const float *weights = s->weights + tap;
    const float *dy = s->dy;
    for (int left = s->filters; left > 0; left--, weights += s->weight_stride, dy += s->dy_stride)
        tile_step(&t, outs, vectors, weights, 1, dy, LANES);
    UNROLL for (int o = 0; o < outs; o++) {
        size_t at = s->tap_places[tap + o];
        UNROLL for (int v = 0; v < vectors; v++) store(s->dx[v] + at, load(s->dx[v] + at) + t.sums[o][v]);
    }
}

static void run_spreading(spreading s, int vectors, int taps) {
    COVER(spread_tile, vectors, taps, &s);
}

// Each position adds to its window. So all tiles are alike, whatever the stride and however near the border.
static void convolve_input_gradient(const frl_convolution *c) {
    layer l = layer_of(c);
    int channel_taps = c->window.size * c->window.size;
    ptrdiff_t channel_floats = l.x_floats / c->input.channels;
    spreading s = {.dy_stride = l.plane_floats, .weight_stride = c->stride, .filters = c->filters};
    for (ptrdiff_t block = 0; block * LANES < c->rows; block++)
        for (ptrdiff_t channel = 0; channel < c->input.channels; channel += CHANNELS_AT_ONCE) {
            int channels = (int)FRL_MIN(CHANNELS_AT_ONCE, c->input.channels - channel);
            ptrdiff_t at = block * l.x_floats + channel * channel_floats;
            memset(c->out + at, 0, channels * channel_floats * sizeof(float));
            s.weights = c->weights + channel * channel_taps;
            s.tap_places = l.tap_places + channel * channel_taps;
            for (int first = 0, vectors = 0; first < l.positions; first += vectors) {
                vectors = next_vectors(l.positions - first);
                s.dy = c->dy + block * l.y_floats + (ptrdiff_t)first * LANES;
                for (int v = 0; v < vectors; v++)
                    s.dx[v] = c->out + block * l.x_floats + window_place(&l, first + v);
                run_spreading(s, vectors, channels * channel_taps);
            }
            finish(c, at, channels * channel_floats);
        }
}
