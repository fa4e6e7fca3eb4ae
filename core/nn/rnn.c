#include "core/nn/rnn.h"

#include "core/graph/recurrence.h"

#include <math.h>

enum { INPUT_WEIGHTS, INPUT_BIAS, HIDDEN_WEIGHTS, HIDDEN_BIAS, LAYER_STATES };

frl_rnn frl_rnn_create(frl_graph *g, const char *name, int inputs, frl_recurrence_settings settings) {
    frl_state first = {g->state_count};
    int width = settings.hidden_size;
    int gates = frl_cell_gates(settings.cell) * width;
    frl_fill fill = {FRL_FILL_UNIFORM, .scale = 1 / sqrt(width)};
    frl_state_def bias = {.cols = gates, .weights = true, .fill = fill};
    for (int layer = 0; layer < settings.layers; layer++) {
        frl_state_def weights = {
            .rows = gates, .cols = layer ? width : inputs, .weights = true, .fill = fill};
        frl_add_state(g, weights, "%s.%d.weight_ih", name, layer);
        frl_add_state(g, bias, "%s.%d.bias_ih", name, layer);
        weights.cols = width;
        frl_add_state(g, weights, "%s.%d.weight_hh", name, layer);
        frl_add_state(g, bias, "%s.%d.bias_hh", name, layer);
    }
    return (frl_rnn){frl_params_since(g, first), settings.cell, settings.layers, width,
                     settings.layers * frl_cell_states(settings.cell) * width};
}

static frl_state param(frl_rnn rnn, int layer, int which) {
    return frl_state_after(rnn.params.first, LAYER_STATES * layer + which);
}

static frl_node input_gates(frl_graph *g, frl_rnn rnn, int layer, frl_node x) {
    return frl_linear(g, x, param(rnn, layer, INPUT_WEIGHTS), param(rnn, layer, INPUT_BIAS));
}

static frl_node hidden_gates(frl_graph *g, frl_rnn rnn, int layer, frl_node hidden) {
    return frl_linear(g, hidden, param(rnn, layer, HIDDEN_WEIGHTS), param(rnn, layer, HIDDEN_BIAS));
}

// Gates and states lie side by side, each as wide as the layer.
static frl_node parts(frl_graph *g, frl_rnn rnn, frl_node x, int first, int count) {
    int cols = count * rnn.hidden_size;
    return cols == frl_shape_of(g, x).cols ? x : frl_slice(g, x, first * rnn.hidden_size, cols);
}

static frl_recurred lstm_step(frl_graph *g, frl_rnn rnn, int layer, frl_node x, frl_node state) {
    frl_node from_input = input_gates(g, rnn, layer, x);
    frl_node gates = frl_add(g, from_input, hidden_gates(g, rnn, layer, parts(g, rnn, state, 2 * layer, 1)));
    frl_node input = frl_sigmoid(g, parts(g, rnn, gates, 0, 1));
    frl_node forget = frl_sigmoid(g, parts(g, rnn, gates, 1, 1));
    frl_node candidate = frl_tanh(g, parts(g, rnn, gates, 2, 1));
    frl_node output = frl_sigmoid(g, parts(g, rnn, gates, 3, 1));

    frl_node kept = frl_mul(g, forget, parts(g, rnn, state, 2 * layer + 1, 1));
    frl_node cell = frl_add(g, kept, frl_mul(g, input, candidate));
    frl_node hidden = frl_mul(g, output, frl_tanh(g, cell));
    return (frl_recurred){hidden, frl_concat(g, hidden, cell)};
}

static frl_recurred gru_step(frl_graph *g, frl_rnn rnn, int layer, frl_node x, frl_node state) {
    frl_node before = parts(g, rnn, state, layer, 1);
    frl_node from_input = input_gates(g, rnn, layer, x);
    frl_node from_hidden = hidden_gates(g, rnn, layer, before);
    frl_node sums = frl_add(g, from_input, from_hidden);
    frl_node reset = frl_sigmoid(g, parts(g, rnn, sums, 0, 1));
    frl_node update = frl_sigmoid(g, parts(g, rnn, sums, 1, 1));

    frl_node recalled = frl_mul(g, reset, parts(g, rnn, from_hidden, 2, 1));
    frl_node candidate = frl_tanh(g, frl_add(g, parts(g, rnn, from_input, 2, 1), recalled));
    frl_node hidden = frl_add(g, candidate, frl_mul(g, update, frl_sub(g, before, candidate)));
    return (frl_recurred){hidden, hidden};
}

frl_recurred frl_rnn_step(frl_graph *g, frl_rnn rnn, frl_node x, frl_node state) {
    frl_node states = {0};
    for (int layer = 0; layer < rnn.layers; layer++) {
        frl_recurred step = (rnn.cell == FRL_LSTM ? lstm_step : gru_step)(g, rnn, layer, x, state);
        x = step.output;
        states = frl_join(g, states, step.state);
    }
    return (frl_recurred){x, frl_detach(g, states)};
}

frl_recurred frl_rnn_scan(frl_graph *g, frl_rnn rnn, frl_node x, frl_node initial, frl_node starts) {
    int count = frl_cell_states(rnn.cell);
    frl_node states = {0};
    for (int layer = 0; layer < rnn.layers; layer++) {
        frl_node gates = input_gates(g, rnn, layer, x);
        frl_node trace = frl_recur(g, rnn.cell, gates, parts(g, rnn, initial, count * layer, count), starts,
                                   param(rnn, layer, HIDDEN_WEIGHTS), param(rnn, layer, HIDDEN_BIAS));
        x = frl_trace_parts(g, trace, FRL_TRACE_AFTER, 1);
        states = frl_join(g, states, frl_trace_parts(g, trace, FRL_TRACE_AFTER, count));
    }
    return (frl_recurred){x, frl_detach(g, states)};
}
