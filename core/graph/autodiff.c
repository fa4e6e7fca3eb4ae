#include "core/graph/autodiff.h"

#include "core/base/arena.h"
#include "core/graph/build.h"
#include "core/graph/recurrence.h"

typedef struct {
    frl_graph *g;
    frl_params params;
    bool *reaches_params; // per node
    frl_node *gradients;  // per node: what its consumers have sent so far
    bool *written;        // per parameter
} tape;

static bool is_param(const tape *t, frl_state state) {
    return state.id >= t->params.first.id && state.id < t->params.first.id + t->params.count;
}

static bool uses_param(const tape *t, const frl_node_def *def) {
    return (def->op == FRL_OP_READ || def->op == FRL_OP_LINEAR || def->op == FRL_OP_CONV ||
            def->op == FRL_OP_RECUR) &&
           (is_param(t, def->states[0]) || is_param(t, def->states[1]));
}

static bool blocks_gradient(frl_op op) {
    return op == FRL_OP_DETACH || op == FRL_OP_AT_MOST || op == FRL_OP_EQUAL || op == FRL_OP_ARGMAX;
}

static void mark_paths(tape *t, int first, int last) {
    for (int id = first; id <= last; id++) {
        const frl_node_def *def = &t->g->nodes[id];
        bool reaches = uses_param(t, def);
        for (int i = def->op == FRL_OP_SELECT ? 1 : 0; i < FRL_OP_INPUTS; i++)
            reaches = reaches || t->reaches_params[def->inputs[i].id];
        t->reaches_params[id] = reaches && !blocks_gradient(def->op);
    }
}

static void write_gradient(tape *t, frl_node_def def) {
    for (size_t i = 0; i < FRL_COUNT(def.accumulate) && def.states[i].id; i++) {
        if (!is_param(t, def.states[i])) {
            frl_graph_fail(t->g, "\"%s\" must be trained with its layer",
                           t->g->states[def.states[i].id].name);
            return;
        }
        bool *written = &t->written[def.states[i].id - t->params.first.id];
        def.accumulate[i] = *written;
        *written = true;
    }
    frl_emit(t->g, def);
}

// Adds to a node's gradient, after summing over the axes along which the node was broadcast.
static void send(tape *t, frl_node node, frl_node gradient) {
    frl_graph *g = t->g;
    frl_shape shape = frl_shape_of(g, node);
    if (shape.cols == 1)
        gradient = frl_sum(g, gradient, FRL_COLS);
    if (shape.members == 1)
        gradient = frl_sum(g, gradient, FRL_MEMBERS);
    if (g->nodes[node.id].op == FRL_OP_READ) { // sums its own rows, so threads need not meet for it
        write_gradient(t, (frl_node_def){FRL_OP_READ_GRAD, .inputs = {gradient},
                                         .states = {g->nodes[node.id].states[0]}});
        return;
    }
    if (!shape.batched && frl_shape_of(g, gradient).batched)
        gradient = frl_sum_rows(g, gradient);
    frl_node earlier = t->gradients[node.id];
    t->gradients[node.id] = earlier.id ? frl_add(g, earlier, gradient) : gradient;
}

// Passes dy where `mask` is set, or where it is not.
static frl_node masked(frl_graph *g, frl_node mask, bool where_set, frl_node dy) {
    frl_node zero = frl_constant(g, 0);
    return where_set ? frl_select(g, mask, dy, zero) : frl_select(g, mask, zero, dy);
}

// The gradient of input number `which` of node y, given y's own.
static frl_node input_gradient(frl_graph *g, frl_node y, int which, frl_node dy) {
    const frl_node_def *def = &g->nodes[y.id];
    frl_node a = def->inputs[0];
    frl_node b = def->inputs[1];
    frl_shape a_shape = frl_shape_of(g, a);
    bool first = which == 0;
    switch (def->op) {
    case FRL_OP_COPY:
    case FRL_OP_ADD: return dy;
    case FRL_OP_NEG: return frl_neg(g, dy);
    case FRL_OP_SUB: return first ? dy : frl_neg(g, dy);
    case FRL_OP_MUL: return frl_mul(g, dy, first ? b : a);
    case FRL_OP_DIV: return frl_div(g, first ? dy : frl_neg(g, frl_mul(g, dy, y)), b);
    case FRL_OP_MIN: return masked(g, frl_at_most(g, a, b), first, dy);
    case FRL_OP_MAX: return masked(g, frl_at_most(g, b, a), first, dy);
    case FRL_OP_SELECT: return masked(g, a, which == 1, dy);
    case FRL_OP_SQRT: return frl_div(g, dy, frl_add(g, y, y));
    case FRL_OP_EXP: return frl_mul(g, dy, y);
    case FRL_OP_LOG: return frl_div(g, dy, a);
    case FRL_OP_SIGMOID: return frl_mul(g, dy, frl_mul(g, y, frl_shift(g, frl_neg(g, y), 1)));
    case FRL_OP_RELU: return frl_binary(g, FRL_OP_RELU_GRAD, dy, y);
    case FRL_OP_TANH: return frl_binary(g, FRL_OP_TANH_GRAD, dy, y);
    case FRL_OP_ELU: return frl_binary(g, FRL_OP_ELU_GRAD, dy, y);
    case FRL_OP_LEAKY_RELU: return frl_binary(g, FRL_OP_LEAKY_RELU_GRAD, dy, y);
    case FRL_OP_SLICE: return frl_slice(g, dy, -def->first, a_shape.cols);
    case FRL_OP_CONCAT:
        return frl_slice(g, dy, first ? 0 : a_shape.cols, frl_shape_of(g, first ? a : b).cols);
    case FRL_OP_SUM:
    case FRL_OP_SUM_ROWS: return frl_broadcast(g, dy, a_shape);
    case FRL_OP_LARGEST: {
        int length = frl_axis_length(a_shape, def->axis);
        return masked(g, frl_one_hot(g, frl_argmax(g, a, def->axis), def->axis, length), true, dy);
    }
    case FRL_OP_DROPOUT: return frl_dropout(g, dy, b, def->values[0]);
    case FRL_OP_STANDARDIZE:
        return frl_emit(
            g, (frl_node_def){FRL_OP_STANDARDIZE_GRAD, .inputs = {a, dy}, .values = {def->values[0]}});
    case FRL_OP_TRACE_PARTS: // the gradient of a trace is that of its hidden values
        if (def->first == FRL_TRACE_AFTER && def->count == 1)
            return dy;
        break;
    case FRL_OP_QUANTILE_LOSS:
        if (first)
            return frl_mul(g, dy, frl_binary(g, FRL_OP_QUANTILE_SLOPE, a, b));
        break;
    default: break;
    }
    frl_graph_fail(g, "%s has no gradient", frl_op_describe(def->op)->name);
    return (frl_node){0};
}

static void send_through_weights(tape *t, frl_node x, int first_col, frl_state weights, frl_node dy) {
    if (!t->reaches_params[x.id])
        return;
    send(t, x,
         frl_emit(t->g, (frl_node_def){FRL_OP_LINEAR_INPUT_GRAD, .shape.cols = frl_shape_of(t->g, x).cols,
                                       .inputs = {dy}, .states = {weights}, .first = first_col}));
}

static void check_weights_stand(tape *t, frl_node y) {
    frl_graph *g = t->g;
    const frl_node_def *def = &g->nodes[y.id];
    for (int later = y.id + 1; later < g->node_count; later++)
        if (frl_nodes_conflict(def, &g->nodes[later]))
            frl_graph_fail(g, "\"%s\" changes between its use and its gradient",
                           g->states[def->states[0].id].name);
}

static void linear_backward(tape *t, frl_node y, frl_node dy) {
    frl_graph *g = t->g;
    const frl_node_def *def = &g->nodes[y.id];
    frl_node x = def->inputs[0];
    frl_state weights = def->states[0];
    check_weights_stand(t, y);
    if (uses_param(t, def))
        write_gradient(
            t, (frl_node_def){FRL_OP_LINEAR_GRAD, .inputs = {x, dy}, .states = {weights, def->states[1]}});

    // A critic's input is (observation, action), and only the action's columns need a gradient.
    const frl_node_def *input = &g->nodes[x.id];
    if (input->op == FRL_OP_CONCAT) {
        send_through_weights(t, input->inputs[0], 0, weights, dy);
        send_through_weights(t, input->inputs[1], frl_shape_of(g, input->inputs[0]).cols, weights, dy);
    } else {
        send_through_weights(t, x, 0, weights, dy);
    }
}

static void conv_backward(tape *t, frl_node y, frl_node dy) {
    const frl_node_def *def = &t->g->nodes[y.id];
    frl_node x = def->inputs[0];
    check_weights_stand(t, y);
    if (uses_param(t, def))
        write_gradient(t, (frl_node_def){FRL_OP_CONV_GRAD, .inputs = {x, dy},
                                         .states = {def->states[0], def->states[1]}, .image = def->image,
                                         .window = def->window});
    if (t->reaches_params[x.id])
        send(t, x,
             frl_emit(t->g, (frl_node_def){FRL_OP_CONV_INPUT_GRAD, .inputs = {dy}, .states = {def->states[0]},
                                           .image = def->image, .window = def->window}));
}

// Only the gates' gradients need a scan. The weights' is then a layer's, over all rows at once.
static void recur_backward(tape *t, frl_node y, frl_node dy) {
    frl_graph *g = t->g;
    const frl_node_def *def = &g->nodes[y.id];
    frl_cell cell = def->layer.cell;
    check_weights_stand(t, y);
    frl_node back = frl_emit(g, (frl_node_def){FRL_OP_RECUR_GRAD, .inputs = {y, dy, def->inputs[2]},
                                               .states = {def->states[0]}, .layer = def->layer});
    frl_node input_share = frl_trace_parts(g, back, FRL_TRACE_INPUT_SHARE, frl_cell_gates(cell));
    if (uses_param(t, def)) {
        int first = frl_trace_hidden_share(cell);
        frl_node hidden_share = first == FRL_TRACE_INPUT_SHARE
                                    ? input_share
                                    : frl_trace_parts(g, back, first, frl_cell_gates(cell));
        frl_node before = frl_trace_parts(g, y, frl_trace_before(cell), 1);
        write_gradient(t, (frl_node_def){FRL_OP_LINEAR_GRAD, .inputs = {before, hidden_share},
                                         .states = {def->states[0], def->states[1]}});
    }
    if (t->reaches_params[def->inputs[0].id])
        send(t, def->inputs[0], input_share);
}

static void node_backward(tape *t, frl_node y, frl_node dy) {
    const frl_node_def *def = &t->g->nodes[y.id];
    if (def->op == FRL_OP_LINEAR) {
        linear_backward(t, y, dy);
    } else if (def->op == FRL_OP_CONV) {
        conv_backward(t, y, dy);
    } else if (def->op == FRL_OP_RECUR) {
        recur_backward(t, y, dy);
    } else {
        for (int i = def->op == FRL_OP_SELECT ? 1 : 0; i < FRL_OP_INPUTS; i++)
            if (t->reaches_params[def->inputs[i].id])
                send(t, def->inputs[i], input_gradient(t->g, y, i, dy));
    }
}

void frl_backward(frl_graph *g, frl_node loss, frl_params params) {
    frl_arena arena = {0};
    tape t = {g, params, FRL_NEW(&arena, bool, g->node_count), FRL_NEW(&arena, frl_node, g->node_count),
              FRL_NEW(&arena, bool, params.count)};
    if (arena.failed)
        frl_graph_fail(g, "out of memory for differentiation");
    if (!frl_same_shape(frl_shape_of(g, loss), (frl_shape){FRL_F32, 1, 1, false}))
        frl_graph_fail(g, "a loss must be one number");

    if (g->error.code == FRL_OK) {
        int first = g->programs[g->program_count - 1].first_node;
        mark_paths(&t, first, loss.id);
        if (t.reaches_params[loss.id])
            send(&t, loss, frl_constant(g, 1));
        for (int id = loss.id; id >= first; id--)
            if (t.reaches_params[id] && t.gradients[id].id)
                node_backward(&t, (frl_node){id}, t.gradients[id]);
        for (int i = 0; i < params.count; i++)
            if (!t.written[i])
                frl_graph_fail(g, "the loss does not depend on \"%s\"", g->states[params.first.id + i].name);
    }
    frl_arena_free(&arena);
}
