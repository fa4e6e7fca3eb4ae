// Stacked LSTM or GRU layers, with PyTorch's equations, order of gates and first weights.
#pragma once

#include "core/graph/build.h"
#include "core/job/settings.h"

// A state is a row: layer after layer, the hidden values, and for an LSTM then the cells.
typedef struct {
    frl_params params; // "<name>.<layer>.weight_ih", ".bias_ih", ".weight_hh" and ".bias_hh"
    frl_cell cell;
    int layers, hidden_size;
    int state_size;
} frl_rnn;

typedef struct {
    frl_node output; // the last layer's hidden values
    frl_node state;  // after the row's step; no gradient passes through it
} frl_recurred;

frl_rnn frl_rnn_create(frl_graph *g, const char *name, int inputs, frl_recurrence_settings settings);

// One step for each row, from that row's state. It takes only ops that a policy file may hold.
frl_recurred frl_rnn_step(frl_graph *g, frl_rnn rnn, frl_node x, frl_node state);

// The rows are the steps of sequences, laid end to end with no padding. A sequence begins at the run's first
// row and wherever the column `starts` is not 0, from that row of `initial`, whose other rows are not read.
frl_recurred frl_rnn_scan(frl_graph *g, frl_rnn rnn, frl_node x, frl_node initial, frl_node starts);
