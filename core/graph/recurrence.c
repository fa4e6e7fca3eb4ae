#include "core/graph/recurrence.h"

#include "core/graph/build.h"

frl_node frl_recur(frl_graph *g, frl_cell cell, frl_node gates, frl_node initial, frl_node starts,
                   frl_state weights, frl_state bias) {
    initial = frl_detach(g, initial);
    starts = frl_detach(g, starts);
    return frl_emit(g,
                    (frl_node_def){FRL_OP_RECUR, .inputs = {gates, initial, starts},
                                   .states = {weights, bias}, .layer = {cell, g->states[weights.id].cols}});
}

frl_node frl_trace_parts(frl_graph *g, frl_node trace, int first, int count) {
    return frl_emit(g, (frl_node_def){FRL_OP_TRACE_PARTS, .inputs = {trace}, .first = first, .count = count,
                                      .layer = g->nodes[trace.id].layer});
}

static frl_shape rows_of(int cols) {
    return (frl_shape){FRL_F32, 1, cols, true};
}

static bool has_cols(const frl_graph *g, frl_node node, int cols) {
    return frl_same_shape(frl_shape_of(g, node), rows_of(cols));
}

static bool is_weights(const frl_graph *g, frl_state state, int rows, int cols) {
    const frl_state_def *def = &g->states[state.id];
    return def->weights && def->members == 1 && def->rows == rows && def->cols == cols;
}

bool frl_infer_recurrence_op(const frl_graph *g, frl_node_def *def) {
    frl_cell cell = def->layer.cell;
    int width = def->layer.width;
    if (width < 1 || width > FRL_MAX_RECURRENT_WIDTH)
        return false;
    int part_cols = frl_trace_part_cols(def->layer);
    int gates = frl_cell_gates(cell) * width;
    const frl_node_def *x = &g->nodes[def->inputs[0].id];
    bool reads_own_trace = x->layer.cell == cell && x->layer.width == width;

    if (def->op == FRL_OP_TRACE_PARTS) {
        bool fits = reads_own_trace && def->first >= 0 && def->count >= 1 &&
                    def->count <= x->shape.cols / part_cols - def->first;
        def->shape = rows_of(fits ? def->count * width : 0);
        return fits;
    }
    if (!is_weights(g, def->states[0], gates, width) || !has_cols(g, def->inputs[2], 1))
        return false;
    if (def->op == FRL_OP_RECUR_GRAD) {
        def->shape = rows_of((frl_trace_hidden_share(cell) + frl_cell_gates(cell)) * part_cols);
        return x->op == FRL_OP_RECUR && reads_own_trace && has_cols(g, def->inputs[1], width);
    }
    def->shape = rows_of((frl_trace_gates(cell) + FRL_TRACE_GATE_PARTS) * part_cols);
    return is_weights(g, def->states[1], 1, gates) && has_cols(g, def->inputs[0], gates) &&
           has_cols(g, def->inputs[1], frl_cell_states(cell) * width);
}
