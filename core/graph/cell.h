// The kinds of recurrent layer, apart from the ops so that settings can name them.
#pragma once

typedef enum { FRL_LSTM, FRL_GRU } frl_cell;

typedef struct {
    frl_cell cell;
    int width; // its hidden values
} frl_recurrent_layer;

// In PyTorch's order: input, forget, candidate and output; or reset, update and candidate.
static inline int frl_cell_gates(frl_cell cell) {
    return cell == FRL_LSTM ? 4 : 3;
}

// The hidden values, and an LSTM's cells.
static inline int frl_cell_states(frl_cell cell) {
    return cell == FRL_LSTM ? 2 : 1;
}
