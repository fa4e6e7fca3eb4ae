// Each op that has a value, as the formula for one element of it.
#include "backends/reference/session.h"
#include "core/graph/draws.h"

#include <math.h>

#define number(x) ((double)(x))
#define choose(condition, x, y) ((condition) ? (x) : (y))
#define smaller(x, y) ((y) < (x) ? (y) : (x))
#define larger(x, y) ((y) > (x) ? (y) : (x))
#define real_sqrt sqrt
#define real_exp exp
#define real_log log
#define real_tanh tanh

static double input(const frl_reference_session *s, const frl_node_def *def, int which, int member, int row,
                    int col) {
    return def->inputs[which].id ? *frl_reference_at(s, def->inputs[which], member, row, col) : 0;
}

static double elementwise(frl_op op, double a, double b, double c) {
    switch (op) {
#define X(OP, name, inputs, result) \
    case FRL_OP_##OP: return result;
        FRL_ELEMENTWISE_OPS(X)
#undef X
    default: return NAN;
    }
}

static double drawn(const frl_reference_session *s, const frl_node_def *def, int row, int col) {
    uint64_t key = frl_run_key(def, s->program, *(const int64_t *)s->states[s->program->runs.id]);
    uint64_t bits = frl_derive(key, (uint64_t)row);
    if (def->op == FRL_OP_RANDOM_KEYS)
        return (int32_t)(uint32_t)(bits >> (32 * col));
    return frl_draw_permuted(def, key, (uint32_t)(s->first_row + row));
}

static double noise(const frl_reference_session *s, const frl_node_def *def, int row, int col) {
    uint64_t low = (uint32_t)(int32_t)input(s, def, 0, 0, row, 0);
    uint64_t high = (uint32_t)(int32_t)input(s, def, 0, 0, row, 1);
    return (def->op == FRL_OP_NORMAL ? frl_draw_normal : frl_draw_uniform)(high << 32 | low, col);
}

static double gathered(const frl_reference_session *s, const frl_node_def *def, int row, int col) {
    frl_state table = def->states[0];
    int source_row = def->inputs[0].id ? (int)input(s, def, 0, 0, row, 0) : s->first_row + row;
    size_t index = frl_reference_index(s, table, 0, source_row, def->first + col);
    switch (s->base.graph->states[table.id].dtype) {
    case FRL_U8: return ((const uint8_t *)s->states[table.id])[index];
    case FRL_I32: return ((const int32_t *)s->states[table.id])[index];
    default: return ((const float *)s->states[table.id])[index];
    }
}

static double product(const frl_reference_session *s, const frl_node_def *def, int member, int row, int col) {
    bool forward = def->op == FRL_OP_LINEAR;
    const double *x = frl_reference_at(s, def->inputs[0], member, row, 0);
    const float *w = forward ? frl_reference_float(s, def->states[0], member, col, 0)
                             : frl_reference_float(s, def->states[0], member, 0, def->first + col);
    size_t stride = forward ? 1 : (size_t)s->base.graph->states[def->states[0].id].cols;
    double sum = forward ? *frl_reference_float(s, def->states[1], member, 0, col) : 0;
    for (int k = 0, depth = frl_shape_of(s->base.graph, def->inputs[0]).cols; k < depth; k++)
        sum += x[k] * w[k * stride];
    return sum;
}

static double reduced(const frl_reference_session *s, const frl_node_def *def, int member, int row, int col) {
    double sum = 0;
    double largest = 0;
    int position = 0;
    for (int i = 0; i < frl_axis_length(frl_shape_of(s->base.graph, def->inputs[0]), def->axis); i++) {
        double x = def->axis == FRL_COLS ? input(s, def, 0, member, row, i) : input(s, def, 0, i, row, col);
        sum += x;
        if (i == 0 || x > largest) {
            largest = x;
            position = i;
        }
    }
    return def->op == FRL_OP_SUM ? sum : def->op == FRL_OP_LARGEST ? largest : position;
}

static double summed_rows(const frl_reference_session *s, const frl_node_def *def, int member, int col) {
    double sum = 0;
    for (int row = 0; row < s->rows; row++)
        sum += input(s, def, 0, member, row, col);
    return sum;
}

double frl_reference_element(const frl_reference_session *s, const frl_node_def *def, int member, int row,
                             int col) {
    if (frl_op_is(def->op, FRL_TAKES_WHOLE_ROW))
        return frl_reference_whole_row(s, def, member, row, col);
    int x_cols = frl_shape_of(s->base.graph, def->inputs[0]).cols;
    switch (def->op) {
    case FRL_OP_CONSTANT: return (float)def->values[0];
    case FRL_OP_POSITION: return member + col;
    case FRL_OP_ROW_COUNT: return s->rows;
    case FRL_OP_DETACH: return input(s, def, 0, member, row, col);
    case FRL_OP_RANDOM_KEYS:
    case FRL_OP_ROTATED_INDEX:
    case FRL_OP_SHUFFLED_INDEX: return drawn(s, def, row, col);
    case FRL_OP_UNIFORM:
    case FRL_OP_NORMAL: return noise(s, def, row, col);
    case FRL_OP_READ: return *frl_reference_float(s, def->states[0], member, 0, col);
    case FRL_OP_RANDOM_INDEX:
    case FRL_OP_TREE_RATIO:
    case FRL_OP_TRAIL_END:
    case FRL_OP_TRAIL: return frl_reference_sampled(s, def, row, col);
    case FRL_OP_GATHER: return gathered(s, def, row, col);
    case FRL_OP_LINEAR:
    case FRL_OP_LINEAR_INPUT_GRAD: return product(s, def, member, row, col);
    case FRL_OP_SLICE:
        col += def->first;
        return col >= 0 && col < x_cols ? input(s, def, 0, member, row, col) : 0;
    case FRL_OP_CONCAT:
        return col < x_cols ? input(s, def, 0, member, row, col)
                            : input(s, def, 1, member, row, col - x_cols);
    case FRL_OP_SUM:
    case FRL_OP_LARGEST:
    case FRL_OP_ARGMAX: return reduced(s, def, member, row, col);
    case FRL_OP_SUM_ROWS: return summed_rows(s, def, member, col);
    default:
        return elementwise(def->op, input(s, def, 0, member, row, col), input(s, def, 1, member, row, col),
                           input(s, def, 2, member, row, col));
    }
}
