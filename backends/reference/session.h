// The oracle: it runs the graph as written, without the planner, one op at a time in double precision.
#pragma once

#include "core/base/arena.h"
#include "core/graph/backend.h"

typedef struct {
    frl_session base;
    frl_arena arena;
    double **values;    // per node: [members][the program's most rows][cols]
    void **states;      // per state: dense
    double **gradients; // per trained state

    // The run in progress.
    const frl_program_def *program;
    int first_row, rows;
} frl_reference_session;

// An element of a node's value, with broadcasting.
static inline double *frl_reference_at(const frl_reference_session *s, frl_node node, int member, int row,
                                       int col) {
    frl_shape shape = frl_shape_of(s->base.graph, node);
    size_t rows = shape.batched ? (size_t)s->program->max_rows : 1;
    size_t index = (shape.members > 1 ? (size_t)member : 0) * rows + (shape.batched ? (size_t)row : 0);
    return &s->values[node.id][index * (size_t)shape.cols + (shape.cols > 1 ? (size_t)col : 0)];
}

// An element's place in a state, or in its gradient.
static inline size_t frl_reference_index(const frl_reference_session *s, frl_state state, int member, int row,
                                         int col) {
    const frl_state_def *def = &s->base.graph->states[state.id];
    return ((size_t)member * (size_t)def->rows + (size_t)row) * (size_t)def->cols + (size_t)col;
}

static inline float *frl_reference_float(const frl_reference_session *s, frl_state state, int member, int row,
                                         int col) {
    return (float *)s->states[state.id] + frl_reference_index(s, state, member, row, col);
}

double frl_reference_element(const frl_reference_session *s, const frl_node_def *def, int member, int row,
                             int col);
double frl_reference_whole_row(const frl_reference_session *s, const frl_node_def *def, int member, int row,
                               int col);
void frl_reference_effect(frl_reference_session *s, const frl_node_def *def);

// The gradient of one of the node's states, zeroed unless the node adds to it.
double *frl_reference_start_gradient(frl_reference_session *s, const frl_node_def *def, int which);

void frl_reference_image_op(frl_reference_session *s, frl_node node);
void frl_reference_recurrence_op(frl_reference_session *s, frl_node node);

// An element and an effect of the ops of core/graph/sampling.h.
double frl_reference_sampled(const frl_reference_session *s, const frl_node_def *def, int row, int col);
void frl_reference_sampling_effect(frl_reference_session *s, const frl_node_def *def);
