#include "core/graph/shapes.h"

#include "core/graph/images.h"
#include "core/graph/recurrence.h"
#include "core/graph/sampling.h"

#include <stdlib.h>

static const frl_shape scalar = {FRL_F32, 1, 1, false};
static const frl_shape row_index = {FRL_I32, 1, 1, true};
static const frl_shape row_keys = {FRL_I32, 1, 2, true};

static const char *check_operands(const frl_graph *g, const frl_program_def *program,
                                  const frl_node_def *def) {
    const frl_op_info *info = frl_op_describe(def->op);
    bool takes_index = def->op == FRL_OP_GATHER || def->op == FRL_OP_PIXELS;
    bool takes_integers = takes_index || def->op == FRL_OP_UNIFORM || def->op == FRL_OP_NORMAL ||
                          frl_op_is(def->op, FRL_IS_SAMPLING);
    for (int i = 0; i < FRL_OP_INPUTS; i++) {
        int id = def->inputs[i].id;
        bool optional = takes_index && i == 0;
        if (!optional && (id != 0) != (i < info->inputs))
            return "wrong number of inputs";
        if (id && (id < program->first_node || id >= g->node_count || g->nodes[id].shape.cols == 0))
            return "an input is not an earlier value of this program";
        if (id && g->nodes[id].shape.dtype !=
                      (takes_integers || (def->op == FRL_OP_DROPOUT && i == 1) ? FRL_I32 : FRL_F32))
            return "an input has the wrong type";
        bool takes_trace = i == 0 && (def->op == FRL_OP_RECUR_GRAD || def->op == FRL_OP_TRACE_PARTS);
        if (frl_op_is(g->nodes[id].op, FRL_IS_SCAN) != takes_trace)
            return takes_trace ? "the input is not a trace" : "only the parts of a trace can be used";
    }
    for (int i = 0; i < FRL_OP_STATES; i++) {
        int id = def->states[i].id;
        if ((id != 0) != (i < info->states) || id < 0 || id >= g->state_count)
            return "wrong states";
    }
    return abs(def->first / 2) > FRL_MAX_GRAPH_COLS ? "the first column is out of range" : NULL;
}

static bool broadcasts(int a, int b) {
    return a == b || a == 1 || b == 1;
}

// A shape given beforehand counts as one more operand, which is how a copy broadcasts.
static const char *infer_elementwise(const frl_graph *g, frl_node_def *def) {
    frl_shape shape = def->shape.cols ? def->shape : scalar;
    for (int i = 0; i < FRL_OP_INPUTS && def->inputs[i].id; i++) {
        frl_shape input = frl_shape_of(g, def->inputs[i]);
        if (!broadcasts(shape.members, input.members) || !broadcasts(shape.cols, input.cols))
            return "the shapes do not broadcast";
        shape = (frl_shape){FRL_F32, FRL_MAX(shape.members, input.members), FRL_MAX(shape.cols, input.cols),
                            shape.batched || input.batched};
    }
    def->shape = shape;
    return NULL;
}

static bool is_row(const frl_state_def *state, frl_shape shape) {
    return state->dtype == FRL_F32 && state->rows == 1 && !shape.batched && state->members == shape.members &&
           state->cols == shape.cols;
}

static bool has_columns(const frl_state_def *state, int first, int cols) {
    return first >= 0 && cols >= 1 && cols <= state->cols - first;
}

static bool is_table(const frl_state_def *state) {
    return !state->weights && state->members == 1 && state->dtype != FRL_I64;
}

static bool is_column(const frl_state_def *state) {
    return is_table(state) && state->dtype == FRL_F32 && state->cols == 1;
}

static bool is_layer(const frl_state_def *weights, const frl_state_def *bias, frl_shape x, int members) {
    return weights->weights && bias->weights && x.batched && x.cols == weights->cols &&
           (x.members == 1 || x.members == members) &&
           is_row(bias, (frl_shape){FRL_F32, weights->members, weights->rows, false});
}

// Whether each of the node's runs of states is weights, shaped like the first run.
static bool runs_match(const frl_graph *g, const frl_node_def *def) {
    for (int run = 0; run < frl_op_describe(def->op)->states; run++) {
        if (def->count < 1 || def->count > g->state_count - def->states[run].id)
            return false;
        for (int i = 0; i < def->count; i++) {
            const frl_state_def *a = &g->states[def->states[0].id + i];
            const frl_state_def *b = &g->states[def->states[run].id + i];
            bool members_fit =
                def->op == FRL_OP_DRAW_MEMBERS ? a->members <= b->members : a->members == b->members;
            if (!b->weights || !members_fit || a->rows != b->rows || a->cols != b->cols)
                return false;
        }
    }
    return true;
}

static bool effect_fits(const frl_graph *g, const frl_node_def *def) {
    frl_shape x = frl_shape_of(g, def->inputs[0]);
    frl_shape y = frl_shape_of(g, def->inputs[1]);
    const frl_state_def *s = &g->states[def->states[0].id];
    const frl_state_def *t = &g->states[def->states[1].id];
    switch (def->op) {
    case FRL_OP_STORE: return is_row(s, x);
    case FRL_OP_READ_GRAD: return is_row(s, (frl_shape){FRL_F32, x.members, x.cols, false}) && s->weights;
    case FRL_OP_SCATTER:
        return is_table(s) && s->dtype == FRL_F32 && x.batched && x.members == 1 &&
               has_columns(s, def->first, x.cols);
    case FRL_OP_SCAN_BACK: return is_column(s) && is_column(t) && s->rows == t->rows && def->count >= 1;
    case FRL_OP_LINEAR_GRAD:
        return is_layer(s, t, x, s->members) &&
               frl_same_shape(y, (frl_shape){FRL_F32, s->members, s->rows, true});
    case FRL_OP_STOP_IF: return frl_same_shape(x, scalar);
    case FRL_OP_RMSPROP: return runs_match(g, def) && frl_same_shape(x, scalar);
    case FRL_OP_ADAM: return runs_match(g, def) && frl_same_shape(x, scalar) && frl_same_shape(y, scalar);
    default: return runs_match(g, def);
    }
}

// Sets the shape, and tells whether the operands fit. Ops that choose their width find it in def->shape.
static bool infer_value(const frl_graph *g, frl_node_def *def) {
    frl_shape x = frl_shape_of(g, def->inputs[0]);
    frl_shape y = frl_shape_of(g, def->inputs[1]);
    const frl_state_def *s = &g->states[def->states[0].id];
    frl_shape *shape = &def->shape;
    int cols = shape->cols;
    switch (def->op) {
    case FRL_OP_CONSTANT:
    case FRL_OP_ROW_COUNT: *shape = scalar; return true;
    case FRL_OP_POSITION:
        *shape = (frl_shape){FRL_F32, shape->members, cols, false};
        return frl_axis_length(*shape, def->axis == FRL_COLS ? FRL_MEMBERS : FRL_COLS) == 1;
    case FRL_OP_DETACH: *shape = x; return true;
    case FRL_OP_RANDOM_KEYS: *shape = row_keys; return true;
    case FRL_OP_UNIFORM:
    case FRL_OP_NORMAL: *shape = (frl_shape){FRL_F32, 1, cols, true}; return frl_same_shape(x, row_keys);
    case FRL_OP_ROTATED_INDEX:
    case FRL_OP_SHUFFLED_INDEX: *shape = row_index; return def->count >= 1;
    case FRL_OP_READ: *shape = (frl_shape){FRL_F32, s->members, s->cols, false}; return is_row(s, *shape);
    case FRL_OP_GATHER:
        *shape = (frl_shape){s->dtype == FRL_I32 ? FRL_I32 : FRL_F32, 1, cols, true};
        return is_table(s) && has_columns(s, def->first, cols) &&
               (!def->inputs[0].id || frl_same_shape(x, row_index));
    case FRL_OP_LINEAR:
        *shape = (frl_shape){FRL_F32, def->count ? def->count : s->members, s->rows, true};
        return shape->members <= s->members && is_layer(s, &g->states[def->states[1].id], x, shape->members);
    case FRL_OP_LINEAR_INPUT_GRAD:
        *shape = (frl_shape){FRL_F32, x.members, cols, true};
        return s->weights && has_columns(s, def->first, cols) && x.members <= s->members &&
               frl_same_shape(x, (frl_shape){FRL_F32, x.members, s->rows, true});
    case FRL_OP_SLICE: *shape = (frl_shape){FRL_F32, x.members, cols, x.batched}; return true;
    case FRL_OP_CONCAT:
        *shape = (frl_shape){FRL_F32, FRL_MAX(x.members, y.members), x.cols + y.cols, x.batched || y.batched};
        return broadcasts(x.members, y.members);
    case FRL_OP_SUM:
    case FRL_OP_LARGEST:
    case FRL_OP_ARGMAX:
        *shape = x;
        *(def->axis == FRL_COLS ? &shape->cols : &shape->members) = 1;
        return true;
    case FRL_OP_SUM_ROWS: *shape = (frl_shape){FRL_F32, x.members, x.cols, false}; return x.batched;
    case FRL_OP_DROPOUT: *shape = x; return x.batched && frl_same_shape(y, row_keys);
    case FRL_OP_STANDARDIZE: *shape = x; return x.batched;
    case FRL_OP_STANDARDIZE_GRAD: *shape = x; return x.batched && frl_same_shape(x, y);
    case FRL_OP_SORT: *shape = (frl_shape){FRL_F32, 1, x.members * x.cols, true}; return x.batched;
    case FRL_OP_QUANTILE_LOSS:
    case FRL_OP_QUANTILE_SLOPE: *shape = x; return x.batched && y.batched && y.members == 1;
    default: return false;
    }
}

static bool within_limits(frl_shape shape) {
    return shape.members >= 1 && shape.members <= FRL_MAX_CRITICS && shape.cols >= 1 &&
           shape.cols <= FRL_MAX_GRAPH_COLS;
}

const char *frl_infer_shape(const frl_graph *g, const frl_program_def *program, frl_node_def *def) {
    const char *mistake = check_operands(g, program, def);
    if (mistake)
        return mistake;
    if (frl_op_is(def->op, FRL_IS_SAMPLING))
        return frl_infer_sampling(g, program, def) ? NULL : "the operands do not fit";
    if (frl_op_is(def->op, FRL_IS_IMAGE_OP))
        return frl_infer_image_op(g, def) ? NULL : "the operands do not fit";
    if (frl_op_is(def->op, FRL_IS_RECURRENCE_OP))
        return frl_infer_recurrence_op(g, def) ? NULL : "the operands do not fit";
    if (frl_op_is(def->op, FRL_IS_EFFECT)) {
        def->shape = (frl_shape){0};
        return effect_fits(g, def) ? NULL : "the operands do not fit";
    }
    if (frl_op_is(def->op, FRL_IS_ELEMENTWISE))
        mistake = infer_elementwise(g, def);
    else if (!infer_value(g, def))
        mistake = "the operands do not fit";
    return mistake ? mistake : within_limits(def->shape) ? NULL : "the result is empty or too large";
}
