// The SIMD kernels of one instruction set. simd/variant.c is compiled once for each.
//
// Batch rows lie along the vector's lanes. A matrix is [blocks][cols][lanes], where a block is `lanes`
// consecutive rows. So a narrow matrix fills its vectors as well as a wide one, every matrix is already
// packed for a product, and no lane ever sees another, except in the two kernels that take `rows`.
// Lanes past the last row hold anything, NaN included. Strides count floats.
#pragma once

#include "backends/cpu/recurrence_kernels.h"
#include "core/graph/images.h"

// A stride of zero broadcasts.
typedef struct {
    const float *data;
    ptrdiff_t block_stride, col_stride;
} frl_operand;

typedef void frl_map_kernel(float *out, const frl_operand in[FRL_OP_INPUTS], int blocks, int cols);

// y[row][o] = epilogue(bias[o] + the sum over k of x[row][k] * weights[o * out_stride + k * depth_stride],
//                      operand[row][o])
typedef struct {
    float *y;
    const float *x;
    const float *weights;
    const float *bias; // may be NULL
    const float *operand;
    ptrdiff_t out_stride, depth_stride;
    int blocks, outs, depth;
    frl_op epilogue; // may be FRL_OP_NONE
} frl_product;

// gradient[o * stride + i] (+)= the sum over rows of dy[row][o] * x[row][i]. A row of the gradient is written
// in whole vectors, with zeros past `ins`.
typedef struct {
    float *gradient;
    const float *x;
    const float *dy;
    ptrdiff_t stride;
    int rows, outs, ins;
    bool accumulate;
} frl_outer_product;

// out[i] = the sum, the largest or its position among in[i * stride + j * step] for j < length; all vectors.
typedef struct {
    frl_op op;
    float *out;
    const float *in;
    ptrdiff_t stride, step;
    int count, length;
} frl_reduction;

// One member of an op that takes whole rows. `out` has the shape of x.
typedef struct {
    float *out;
    const float *x, *y;
    int blocks, cols, y_cols;
    int member;
    double value;
} frl_row_work;

// An i32 value in the arena, which is otherwise floats.
typedef uint32_t frl_cpu_word __attribute__((may_alias));

// out[row][col] = table[index[row] * stride + col]
typedef struct {
    float *out;
    const frl_cpu_word *index; // NULL stands for 0, 1, 2, ...
    ptrdiff_t stride;
    int rows, cols;
} frl_gathering;

// A convolution, or one of its gradients. Each kernel reads only the matrices that its formula has.
typedef struct {
    float *out; // the result, dx, or the weights' gradient with zeros past each filter's taps
    const float *x, *dy, *operand;
    const float *weights, *bias;
    float *scratch;   // of frl_filter_scratch_floats
    bool is_packed;   // the last call with this scratch was a forward pass with the same weights
    ptrdiff_t stride; // from one filter to the next
    frl_image input;
    frl_window window;
    int filters, rows;
    frl_op epilogue; // as in frl_product
    frl_map_kernel *epilogue_kernel;
} frl_convolution;

enum { FRL_STRIP_OUTS_MULTIPLE = 48, FRL_WIDEST_STRIP = 32 };

// A filter's weights, in whole tiles and whole cache lines, with more room for its bias.
static inline int frl_padded_taps(int taps) {
    return FRL_ROUND_UP(taps, FRL_STRIP_OUTS_MULTIPLE) + 16;
}

static inline ptrdiff_t frl_filter_scratch_floats(int filters, int taps) {
    return (ptrdiff_t)frl_padded_taps(taps) * (1 + FRL_ROUND_UP(filters, FRL_WIDEST_STRIP));
}

// The floats from `begin` to `end`, both multiples of 16, of the gradients that `parts` threads computed.
typedef struct {
    float *const *partial;
    int parts;
    size_t begin, end;
} frl_gradient_span;

typedef struct {
    float gradient_scale;
    float beta1, one_minus_beta1, beta2, one_minus_beta2;
    float step_size;       // the rate over the first moment's bias correction
    float root_correction; // one over the root of the second moment's
    float epsilon;
    float inner_epsilon; // under RMSprop's root
    float tau;
} frl_adam_factors;

typedef struct {
    int lanes;
    bool fused_multiply_add;
    frl_map_kernel *map[FRL_OP_COUNT];
    void (*product)(const frl_product *product);
    void (*outer_product)(const frl_outer_product *product);
    void (*reduce)(const frl_reduction *reduction);
    void (*whole_row[FRL_OP_COUNT])(const frl_row_work *work);
    void (*sort)(float *rows, int blocks, int length);
    void (*sum_rows)(float *sums, const float *x, int rows, int cols, bool accumulate);
    void (*splat)(float *out, const float *values, int count); // each value into every lane of a vector
    void (*scan_back)(float *sums, const float *decays, int count, int stride); // on plain arrays
    void (*gather)(const frl_gathering *gathering, const float *table);
    void (*noise)(frl_op op, float *out, const float *keys, int rows, int cols);

    // One frame of one block.
    void (*unpack_pixels)(const frl_gathering *gathering, const float *table, frl_image image, float scale);
    void (*convolve)(const frl_convolution *convolution);
    void (*convolve_input_gradient)(const frl_convolution *convolution);
    void (*convolve_weight_gradient)(const frl_convolution *convolution, float *bias_gradient,
                                     const bool accumulate[2]);

    // Adds up the parts, into `sum` unless it is NULL, and returns the sum of the squares.
    float (*sum_gradients)(float *sum, const frl_gradient_span *span);
    // Adds up the parts, steps the weights, and moves `targets` towards them unless it is NULL.
    void (*adam)(float *weights, float *means, float *squares, float *targets, const frl_gradient_span *span,
                 const frl_adam_factors *factors);
    // The same with no first moment, no bias corrections and no targets.
    void (*rmsprop)(float *weights, float *squares, const frl_gradient_span *span,
                    const frl_adam_factors *factors);
    void (*polyak)(float *targets, const float *sources, size_t count, float tau);

    frl_recurrence_kernels recurrence;
} frl_kernels;
