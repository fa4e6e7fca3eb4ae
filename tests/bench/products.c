// Times a layer's three products on one thread, in our kernels and in OpenBLAS with its copies. The table in
// backends/cpu/blas.c comes from this.
//
//     bench_products [ROWS WIDTH]...
#include "backends/backends.h"
#include "backends/cpu/variants.h"
#include "core/base/clock.h"

#include <stdio.h>
#include <stdlib.h>

typedef enum { FORWARD, INPUT_GRADIENT, WEIGHT_GRADIENT, KINDS } kind;

typedef struct {
    const frl_kernels *kernels;
    frl_blas blas;
    int rows, width, stride;
    float *x, *y, *weights, *gradient, *scratch;
} layer;

static void run(const layer *l, kind which, bool with_blas) {
    bool forward = which == FORWARD;
    frl_outer_product outer = {l->gradient, l->x, l->y, l->stride, l->rows, l->width, .ins = l->width};
    frl_product product = {l->y,
                           l->x,
                           l->weights,
                           .bias = forward ? l->weights : NULL,
                           .operand = l->x,
                           .out_stride = forward ? l->stride : 1,
                           .depth_stride = forward ? 1 : l->stride,
                           .blocks = FRL_CEIL_DIV(l->rows, l->kernels->lanes),
                           .outs = l->width,
                           .depth = l->width,
                           .epilogue = forward ? FRL_OP_RELU : FRL_OP_RELU_GRAD};
    if (which == WEIGHT_GRADIENT && with_blas)
        frl_blas_outer_product(&l->blas, l->kernels, &outer, l->scratch);
    else if (which == WEIGHT_GRADIENT)
        l->kernels->outer_product(&outer);
    else if (with_blas)
        frl_blas_product(&l->blas, l->kernels, &product, l->scratch);
    else
        l->kernels->product(&product);
}

static double best_gflops(const layer *l, kind which, bool with_blas) {
    double flop = 2.0 * l->rows * l->width * l->width;
    int calls = 1 + (int)(2e7 / flop);
    double best = 0;
    double end = frl_now_seconds() + 0.15;
    for (int trial = 0; trial < 3 || frl_now_seconds() < end; trial++) {
        double start = frl_now_seconds();
        for (int call = 0; call < calls; call++)
            run(l, which, with_blas);
        double gflops = flop * calls / (frl_now_seconds() - start) * 1e-9;
        best = FRL_MAX(best, gflops);
    }
    return best;
}

static float *filled(frl_arena *arena, size_t count) {
    float *values = FRL_NEW(arena, float, count);
    for (size_t i = 0; values && i < count; i++)
        values[i] = (float)(i % 7) - 3;
    return values;
}

static bool time_layer(layer l) {
    frl_arena arena = {0};
    size_t batch = (size_t)FRL_ROUND_UP(l.rows, FRL_LINE_FLOATS) * l.width;
    l.stride = (int)frl_cpu_weight_stride(l.width, l.width, l.kernels->lanes);
    l.x = filled(&arena, batch);
    l.y = filled(&arena, batch);
    l.scratch = filled(&arena, 2 * batch);
    l.weights = filled(&arena, (size_t)l.stride * l.width);
    l.gradient = filled(&arena, (size_t)l.stride * l.width);
    bool fits = !arena.failed && l.rows > 0 && l.width > 0;
    printf("%6d %6d", l.rows, l.width);
    for (int which = 0; fits && which < KINDS; which++)
        printf("   %6.1f %6.1f", best_gflops(&l, (kind)which, false), best_gflops(&l, (kind)which, true));
    printf("\n");
    frl_arena_free(&arena);
    return fits;
}

int main(int argc, char **argv) {
    static const int shapes[][2] = {{32, 64},   {128, 64},   {32, 256},   {128, 256},
                                    {512, 256}, {32, 512},   {128, 512},  {512, 512},
                                    {32, 1024}, {128, 1024}, {512, 1024}, {128, 2048}};
    frl_backends_init();
    layer l = {0};
    frl_error error;
    if (!frl_blas_load(&l.blas, &error)) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    for (int v = 0; frl_cpu_variant_at(v); v++) {
        l.kernels = ((const frl_cpu_variant *)frl_cpu_variant_at(v))->kernels;
        printf("%s, GFLOP/s: ours, then OpenBLAS\n  rows  width         forward  input gradient weight "
               "gradient\n",
               frl_cpu_variant_at(v)->name);
        for (int i = 0; i < (argc > 2 ? (argc - 1) / 2 : (int)FRL_COUNT(shapes)); i++) {
            l.rows = argc > 2 ? (int)strtol(argv[1 + 2 * i], NULL, 10) : shapes[i][0];
            l.width = argc > 2 ? (int)strtol(argv[2 + 2 * i], NULL, 10) : shapes[i][1];
            if (!time_layer(l))
                return 2;
        }
    }
    return 0;
}
