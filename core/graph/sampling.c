#include "core/graph/sampling.h"

#include "core/base/rng.h"
#include "core/graph/build.h"

#include <assert.h>

enum { MARK_ROWS = 3, MARK_COLS = 2 };
static_assert(sizeof(frl_ring_marks) == sizeof(int64_t[MARK_ROWS][MARK_COLS]), "the marks are a state");

frl_tree_layout frl_tree_layout_for(int capacity) {
    frl_tree_layout tree = {.lines = {(capacity - 1) / FRL_TREE_FAN + 1}};
    size_t floats = (size_t)tree.lines[0] * FRL_TREE_FAN;
    for (int entries = capacity; entries > 1 || tree.top == 0;) {
        entries = tree.lines[tree.top++];
        tree.lines[tree.top] = FRL_CEIL_DIV(entries, FRL_TREE_FAN);
        size_t level_floats = (size_t)tree.lines[tree.top] * FRL_TREE_FAN;
        tree.sums[tree.top] = floats;
        tree.mins[tree.top] = floats + level_floats;
        floats += 2 * level_floats;
    }
    tree.largest = floats;
    return tree;
}

static int tree_rows(int capacity) {
    return (int)(frl_tree_layout_for(capacity).largest / FRL_TREE_FAN) + 1;
}

frl_ring frl_ring_declare(frl_graph *g, int capacity) {
    frl_state_def marks = {.dtype = FRL_I64, .rows = MARK_ROWS, .cols = MARK_COLS};
    return (frl_ring){capacity, .marks = frl_add_state(g, marks, "ring.marks")};
}

void frl_ring_declare_passes(frl_graph *g, frl_ring *ring, int batch_rows) {
    ring->drawn =
        frl_add_state(g, (frl_state_def){.dtype = FRL_I32, .rows = batch_rows, .cols = 1}, "ring.drawn");
}

void frl_ring_declare_priorities(frl_graph *g, frl_ring *ring, int batch_rows) {
    frl_ring_declare_passes(g, ring, batch_rows);
    frl_state_def tree = {.rows = tree_rows(ring->capacity), .cols = FRL_TREE_FAN};
    ring->tree = frl_add_state(g, tree, "ring.tree");
    ring->proposed = frl_add_state(g, (frl_state_def){.rows = batch_rows, .cols = 1}, "ring.proposed");
}

frl_node frl_random_index(frl_graph *g, const frl_ring *ring) {
    return frl_emit(g, (frl_node_def){FRL_OP_RANDOM_INDEX, .states = {ring->marks}, .count = ring->capacity});
}

frl_node frl_dealt_index(frl_graph *g, const frl_ring *ring) {
    frl_emit(g, (frl_node_def){FRL_OP_DEAL, .states = {ring->drawn, ring->marks}, .count = ring->capacity});
    return frl_rows(g, ring->drawn);
}

frl_node frl_prioritized_index(frl_graph *g, const frl_ring *ring) {
    int count = ring->capacity;
    frl_emit(g, (frl_node_def){FRL_OP_TREE_ADMIT, .states = {ring->tree, ring->marks}, .count = count});
    frl_emit(g, (frl_node_def){FRL_OP_TREE_DRAW, .states = {ring->drawn, ring->tree}, .count = count});
    return frl_rows(g, ring->drawn);
}

frl_node frl_priority_ratio(frl_graph *g, const frl_ring *ring, frl_node index) {
    return frl_emit(g, (frl_node_def){FRL_OP_TREE_RATIO, .inputs = {index}, .states = {ring->tree},
                                      .count = ring->capacity});
}

void frl_set_priorities(frl_graph *g, const frl_ring *ring, frl_node priorities) {
    frl_scatter(g, ring->proposed, priorities);
    frl_emit(g, (frl_node_def){FRL_OP_TREE_UPDATE, .count = ring->capacity,
                               .states = {ring->tree, ring->marks, ring->drawn, ring->proposed}});
}

frl_node frl_trail_end(frl_graph *g, frl_state links, frl_node index, int length) {
    if (length == 1)
        return index;
    return frl_emit(g,
                    (frl_node_def){FRL_OP_TRAIL_END, .inputs = {index}, .states = {links}, .count = length});
}

frl_node frl_trail(frl_graph *g, frl_state links, frl_state values, frl_node index, int length,
                   double decay) {
    return frl_emit(g, (frl_node_def){FRL_OP_TRAIL, .inputs = {index}, .states = {links, values},
                                      .count = length, .values = {decay}});
}

void frl_deal(frl_ring_marks *marks, uint64_t key, int capacity, int32_t *rows, int count) {
    frl_ring_marks m = *marks;
    assert(m.stored.first < m.stored.end);
    for (int row = 0; row < count;) {
        if (m.dealt == m.known.end - m.known.first || m.known.end <= m.stored.first)
            m = (frl_ring_marks){m.stored, m.stored, .pass_key = frl_derive(key, row)};
        int64_t item = m.known.first + frl_permute(m.pass_key, m.dealt++, m.known.end - m.known.first);
        if (item >= m.stored.first)
            rows[row++] = (int32_t)(item % capacity);
    }
    *marks = m;
}

static bool is_table(const frl_state_def *state, frl_dtype dtype, int least_rows, int least_cols) {
    return !state->weights && state->members == 1 && state->dtype == dtype && state->rows >= least_rows &&
           state->cols >= least_cols;
}

static bool is_marks(const frl_state_def *state) {
    return is_table(state, FRL_I64, MARK_ROWS, MARK_COLS);
}

static bool is_tree(const frl_state_def *state, int capacity) {
    return is_table(state, FRL_F32, tree_rows(capacity), FRL_TREE_FAN);
}

static bool is_per_row(const frl_state_def *state, frl_dtype dtype, const frl_program_def *program) {
    return is_table(state, dtype, program->max_rows, 1) && state->cols == 1;
}

bool frl_infer_sampling(const frl_graph *g, const frl_program_def *program, frl_node_def *def) {
    static const frl_shape index = {FRL_I32, 1, 1, true};
    const frl_state_def *s = &g->states[def->states[0].id];
    const frl_state_def *t = &g->states[def->states[1].id];
    def->shape = (frl_shape){0};
    if (def->count < 1 || (def->inputs[0].id && !frl_same_shape(frl_shape_of(g, def->inputs[0]), index)))
        return false;
    switch (def->op) {
    case FRL_OP_RANDOM_INDEX: def->shape = index; return is_marks(s);
    case FRL_OP_DEAL: return is_per_row(s, FRL_I32, program) && is_marks(t);
    case FRL_OP_TREE_ADMIT: return is_tree(s, def->count) && is_marks(t);
    case FRL_OP_TREE_DRAW: return is_per_row(s, FRL_I32, program) && is_tree(t, def->count);
    case FRL_OP_TREE_RATIO: def->shape = (frl_shape){FRL_F32, 1, 1, true}; return is_tree(s, def->count);
    case FRL_OP_TREE_UPDATE:
        return is_tree(s, def->count) && is_marks(t) &&
               is_per_row(&g->states[def->states[2].id], FRL_I32, program) &&
               is_per_row(&g->states[def->states[3].id], FRL_F32, program);
    case FRL_OP_TRAIL_END: def->shape = index; return is_table(s, FRL_I32, 1, 1);
    default:
        if (def->count >= FRL_MAX_GRAPH_COLS / 2)
            return false;
        def->shape = (frl_shape){FRL_F32, 1, 2 * def->count + 1, true};
        return is_table(s, FRL_I32, 1, 1) && is_table(t, FRL_F32, s->rows, 2);
    }
}
