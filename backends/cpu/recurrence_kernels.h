// The kernels of recurrent layers. A sequence offers one row at a time, so here a layer's units lie along the
// lanes instead, and a trace (core/graph/recurrence.h) is plain rows.
#pragma once

#include "core/graph/recurrence.h"

enum { FRL_SEQUENCES_AT_ONCE = 12 };

// Where one sequence stands.
typedef struct {
    float *row;            // of the trace that is being made
    const float *previous; // the row that it took last, or NULL
    const float *forward;  // going back: the same row of the forward trace
} frl_sequence_place;

// One scan's weights, packed for its direction, and room for a step's products.
typedef struct {
    frl_recurrent_layer layer;
    bool backward;
    float *memory; // of frl_scan_floats
    bool odd_step;
} frl_scanner;

static inline ptrdiff_t frl_scan_floats(frl_recurrent_layer layer) {
    return (ptrdiff_t)frl_cell_gates(layer.cell) * frl_trace_part_cols(layer) *
           (layer.width + 1 + FRL_SEQUENCES_AT_ONCE);
}

// `count` parts of one block's rows: in the trace from `rows`, and as columns from `block`.
typedef struct {
    frl_recurrent_layer layer;
    float *rows, *block;
    ptrdiff_t row_stride;
    int count;
} frl_trace_block;

typedef struct {
    void (*to_trace)(const frl_trace_block *block);
    void (*from_trace)(const frl_trace_block *block);
    void (*pack)(const frl_scanner *scanner, const float *weights, ptrdiff_t stride, const float *bias);

    // Going forward, a row comes with the input's share in its gates, and a first row with its state before.
    // Going back, a row comes with its hidden values' gradient in place of its carry.
    // A sequence's result does not depend on those that are stepped with it.
    void (*step)(frl_scanner *scanner, const frl_sequence_place *places, int count);
} frl_recurrence_kernels;
