// One LSTM or GRU layer along sequences. The rows of a run are their steps, laid end to end. A sequence
// begins at the run's first row, and wherever the column `starts` is not 0.
//
// RECUR takes the input's share of the gates, the initial states and the starts, with the hidden values'
// weights S and bias T. RECUR_GRAD takes RECUR's result, the gradient of the hidden values and the starts,
// with S. Each yields a trace: parts as wide as the layer, in a layout of the backend's choice. So only
// RECUR_GRAD and TRACE_PARTS can read one.
#pragma once

#include "core/graph/graph.h"

// Gradients reach the gates and the weights, and never `initial`.
frl_node frl_recur(frl_graph *g, frl_cell cell, frl_node gates, frl_node initial, frl_node starts,
                   frl_state weights, frl_state bias);

// `count` parts of a trace, side by side. Only the hidden values after the step have a gradient.
frl_node frl_trace_parts(frl_graph *g, frl_node trace, int first, int count);

// RECUR's parts are the state after the row's step, the state before it, and four gates. A GRU's fourth is
// the hidden values' share of the candidate, before the reset gate.
enum { FRL_TRACE_AFTER, FRL_TRACE_GATE_PARTS = 4 };

static inline int frl_trace_before(frl_cell cell) {
    return frl_cell_states(cell);
}

static inline int frl_trace_gates(frl_cell cell) {
    return 2 * frl_cell_states(cell);
}

// RECUR_GRAD's parts are what reaches the step before without passing through the weights, the gradient of
// the input's share of the gates, and that of the hidden values' share. An LSTM's two are the same parts.
enum { FRL_TRACE_CARRY, FRL_TRACE_INPUT_SHARE };

static inline int frl_trace_hidden_share(frl_cell cell) {
    return FRL_TRACE_INPUT_SHARE + (cell == FRL_LSTM ? 0 : frl_cell_gates(cell));
}

// Each part has room for a whole number of the widest vectors.
static inline int frl_trace_part_cols(frl_recurrent_layer layer) {
    return FRL_ROUND_UP(layer.width, 16);
}

// For shapes.c: sets the node's shape, and tells whether the operands fit.
bool frl_infer_recurrence_op(const frl_graph *g, frl_node_def *def);
