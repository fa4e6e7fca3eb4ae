#include "core/export/terms.h"

#include <assert.h>
#include <math.h>
#include <string.h>

// The most is for a slice of a constant that is padded on both sides. The graph's empty first node stands for
// the inputs, and its write of a result for a last copy and rounding.
enum { MOST_TERMS_PER_NODE = 8 };

void frl_terms_reserve(frl_formula *formula, int nodes) {
    formula->capacity = MOST_TERMS_PER_NODE * nodes;
    formula->terms = FRL_NEW(&formula->arena, frl_term *, formula->capacity);
    formula->storage = FRL_NEW(&formula->arena, frl_term, formula->capacity);
}

frl_term *frl_term_add(frl_formula *formula, int kind, int cols, frl_term *x, frl_term *y) {
    assert(formula->count < formula->capacity);
    frl_term *term = &formula->storage[formula->count];
    *term = (frl_term){kind, .rows = 1, .cols = cols, .inputs = {x, y}, .index = formula->count};
    return formula->terms[formula->count++] = term;
}

frl_term *frl_term_constant(frl_formula *formula, int cols, float **data) {
    frl_term *term = frl_term_add(formula, FRL_OP_CONSTANT, cols, NULL, NULL);
    term->data = *data = FRL_NEW(&formula->arena, float, cols);
    return term;
}

frl_term *frl_term_varying(frl_formula *formula, frl_term *x) {
    return x->kind == FRL_OP_CONSTANT ? frl_term_add(formula, FRL_OP_COPY, x->cols, x, NULL) : x;
}

frl_term *frl_term_concat(frl_formula *formula, frl_term *x, frl_term *y) {
    x = frl_term_varying(formula, x);
    y = frl_term_varying(formula, y);
    return frl_term_add(formula, FRL_OP_CONCAT, x->cols + y->cols, x, y);
}

static frl_term *zeros(frl_formula *formula, int cols) {
    float *data;
    return frl_term_add(formula, FRL_OP_COPY, cols, frl_term_constant(formula, 1, &data), NULL);
}

// Looks through joins, so that the parts of an observation's row are never put together only to be cut apart.
static frl_term *inner_slice(frl_formula *formula, frl_term *x, int first, int cols) {
    while (x->kind == FRL_OP_CONCAT && (first >= x->inputs[0]->cols || first + cols <= x->inputs[0]->cols)) {
        bool right = first >= x->inputs[0]->cols;
        first -= right ? x->inputs[0]->cols : 0;
        x = x->inputs[right];
    }
    if (cols == x->cols)
        return x;
    if (x->data) {
        frl_term *part = frl_term_add(formula, FRL_OP_CONSTANT, cols, NULL, NULL);
        part->data = x->data + first;
        memcpy(part->name, x->name, sizeof part->name);
        return part;
    }
    frl_term *slice = frl_term_add(formula, FRL_OP_SLICE, cols, x, NULL);
    slice->first = first;
    return slice;
}

frl_term *frl_term_slice(frl_formula *formula, frl_term *x, int first, int cols) {
    int start = FRL_MAX(first, 0);
    int end = FRL_MIN(first + cols, x->cols);
    if (start >= end)
        return zeros(formula, cols);
    frl_term *slice = inner_slice(formula, x, start, end - start);
    if (start > first)
        slice = frl_term_concat(formula, zeros(formula, start - first), slice);
    return slice->cols < cols ? frl_term_concat(formula, slice, zeros(formula, cols - slice->cols)) : slice;
}

#define number(x) ((float)(x))
#define choose(condition, x, y) ((condition) ? (x) : (y))
#define smaller(x, y) ((y) < (x) ? (y) : (x))
#define larger(x, y) ((y) > (x) ? (y) : (x))
#define real_sqrt sqrtf
#define real_exp expf
#define real_log logf
#define real_tanh tanhf

static float evaluate(frl_op op, float a, float b, float c) {
    switch (op) {
#define X(OP, name, inputs, result) \
    case FRL_OP_##OP: return result;
        FRL_ELEMENTWISE_OPS(X)
#undef X
    default: return NAN;
    }
}

static float element(const frl_term *constant, int col) {
    return constant && constant->data ? constant->data[constant->cols > 1 ? col : 0] : 0;
}

frl_term *frl_term_elementwise(frl_formula *formula, frl_op op, int cols,
                               frl_term *const inputs[FRL_OP_INPUTS]) {
    bool fixed = true;
    int widest = 1;
    for (int i = 0; i < FRL_OP_INPUTS && inputs[i]; i++) {
        fixed &= inputs[i]->kind == FRL_OP_CONSTANT;
        widest = FRL_MAX(widest, inputs[i]->cols);
    }
    frl_term *term = inputs[0];
    if (fixed) {
        float *data;
        term = frl_term_constant(formula, cols, &data);
        for (int i = 0; data && i < cols; i++)
            data[i] = evaluate(op, element(inputs[0], i), element(inputs[1], i), element(inputs[2], i));
    } else if (op != FRL_OP_COPY) {
        term = frl_term_add(formula, op, widest, inputs[0], inputs[1]);
        term->inputs[2] = inputs[2];
    }
    return term->cols < cols ? frl_term_add(formula, FRL_OP_COPY, cols, term, NULL) : term;
}
