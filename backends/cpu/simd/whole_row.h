// The kernels whose result at one column depends on the rest of the row, or on the row's key.
#pragma once

#include "backends/cpu/kernels.h"
#include "backends/cpu/simd/vector.h"
#include "core/graph/draws.h"

static void dropout(const frl_row_work *w) {
    const int32_t threshold = frl_dropout_threshold(w->value);
    const float gain = (float)(1 / (1 - w->value));
    const float *x = w->x;
    float *out = w->out;
    for (ptrdiff_t block = 0; block < w->blocks; block++) {
        const float *key = w->y + block * 2 * LANES;
        uvec counter = (uvec)load(key) + (uint32_t)(w->member * w->cols) * FRL_DROPOUT_STRIDE;
        uvec high = (uvec)load(key + LANES);
        for (int col = w->cols; col > 0; col--, x += LANES, out += LANES, counter += FRL_DROPOUT_STRIDE) {
            uvec bits = counter;
            FRL_DROPOUT_HASH(bits, high);
            store(out, choose((ivec)bits < threshold, (vec){0}, load(x) * gain));
        }
    }
}

// The mean of (x - centre) * (y - centre), or of x - centre if there is no y. Four chains of sums overlap.
INLINE vec mean_product(const float *x, vec x_centre, const float *y, vec y_centre, ptrdiff_t cols) {
    vec sums[4] = {{0}};
    ptrdiff_t col = 0;
#define TERM(at) \
    multiply_add(load(x + (at)*LANES) - x_centre, y ? load(y + (at)*LANES) - y_centre : splat(1), sums[i])
    for (; col + 4 <= cols; col += 4)
        UNROLL for (int i = 0; i < 4; i++) sums[i] = TERM(col + i);
    for (const int i = 0; col < cols; col++)
        sums[i] = TERM(col);
#undef TERM
    return (sums[0] + sums[1] + sums[2] + sums[3]) / (float)cols;
}

typedef struct {
    vec mean, precision; // one over the standard deviation
} row_moments;

INLINE row_moments moments_of(const float *x, ptrdiff_t cols, float epsilon) {
    vec mean = mean_product(x, (vec){0}, NULL, (vec){0}, cols);
    return (row_moments){mean, 1 / real_sqrt(mean_product(x, mean, x, mean, cols) + epsilon)};
}

static void standardize(const frl_row_work *w) {
    const ptrdiff_t cols = w->cols;
    for (ptrdiff_t block = 0; block < w->blocks; block++) {
        const float *x = w->x + block * cols * LANES;
        float *out = w->out + block * cols * LANES;
        row_moments m = moments_of(x, cols, (float)w->value);
        for (ptrdiff_t at = 0; at < cols * LANES; at += LANES)
            store(out + at, (load(x + at) - m.mean) * m.precision);
    }
}

// With z the standardised x: dx = (dy - mean(dy) - z mean(dy z)) / std.
static void standardize_grad(const frl_row_work *w) {
    const ptrdiff_t cols = w->cols;
    for (ptrdiff_t block = 0; block < w->blocks; block++) {
        const float *x = w->x + block * cols * LANES;
        const float *dy = w->y + block * cols * LANES;
        float *out = w->out + block * cols * LANES;
        row_moments m = moments_of(x, cols, (float)w->value);
        vec mean_dy = mean_product(dy, (vec){0}, NULL, (vec){0}, cols);
        vec slope = mean_product(x, m.mean, dy, (vec){0}, cols) * m.precision * m.precision;
        for (ptrdiff_t at = 0; at < cols * LANES; at += LANES)
            store(out + at, (load(dy + at) - mean_dy - (load(x + at) - m.mean) * slope) * m.precision);
    }
}

// Orders each element whose position has `bit` as `wanted` with the one `distance` after it.
INLINE void exchange(float *row, ptrdiff_t length, ptrdiff_t bit, ptrdiff_t wanted, ptrdiff_t distance) {
    for (ptrdiff_t i = wanted; i + distance < length; i++, i += (i & bit) == wanted ? 0 : bit) {
        vec a = load(row + i * LANES);
        vec b = load(row + (i + distance) * LANES);
        store(row + i * LANES, smaller(a, b));
        store(row + (i + distance) * LANES, larger(b, a));
    }
}

// Batcher's merge exchange: its comparisons do not depend on the data, so every lane sorts its own row.
static void sort(float *rows, int blocks, int length) {
    ptrdiff_t half = 1;
    while (2 * half < length)
        half *= 2;
    for (; blocks > 0; blocks--, rows += (ptrdiff_t)length * LANES)
        for (ptrdiff_t bit = half; bit > 0; bit /= 2) {
            exchange(rows, length, bit, 0, bit);
            for (ptrdiff_t span = half; span > bit; span /= 2)
                exchange(rows, length, bit, bit, span - bit);
        }
}

// With c the error clamped to [-1, 1], Huber's loss is c (error - c / 2) and its slope is c.
INLINE void quantile_huber(const frl_row_work *w, bool slope) {
    const ptrdiff_t targets = w->y_cols;
    const float *x = w->x;
    float *out = w->out;
    for (ptrdiff_t block = 0; block < w->blocks; block++)
        for (int col = 0; col < w->cols; col++, x += LANES, out += LANES) {
            const float *y = w->y + block * targets * LANES;
            vec quantile = load(x);
            vec all = {0};
            vec above = {0};
            for (ptrdiff_t target = 0; target < targets; target++) {
                vec error = load(y + target * LANES) - quantile;
                vec clamped = smaller(larger(error, splat(-1)), splat(1));
                vec factor = slope ? splat(-1) : multiply_add(clamped, splat(-0.5f), error);
                all = multiply_add(clamped, factor, all);
                above = multiply_add(larger(clamped, (vec){0}), factor, above);
            }
            float level = ((float)col + 0.5f) / (float)w->cols;
            store(out, (level * above + (1 - level) * (all - above)) / (float)targets);
        }
}

static void quantile_loss(const frl_row_work *w) {
    quantile_huber(w, false);
}

static void quantile_slope(const frl_row_work *w) {
    quantile_huber(w, true);
}
