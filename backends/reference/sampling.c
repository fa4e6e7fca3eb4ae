// The ops of core/graph/sampling.h. The priority tree is built anew from its leaves after every change.
#include "core/graph/sampling.h"

#include "backends/reference/session.h"
#include "core/graph/draws.h"

#include <math.h>

static void *state_of(const frl_reference_session *s, const frl_node_def *def, int which) {
    return s->states[def->states[which].id];
}

static uint64_t key_of(const frl_reference_session *s, const frl_node_def *def) {
    return frl_run_key(def, s->program, *(const int64_t *)s->states[s->program->runs.id]);
}

// The newest item before `end` that has been in the row. Negative if there is none.
static int64_t item_in(int64_t row, int64_t end, int capacity) {
    return end <= row ? -1 : row + (end - 1 - row) / capacity * capacity;
}

static void rebuild(float *tree, const frl_tree_layout *layout) {
    for (int level = 0; level < layout->top; level++)
        for (size_t line = 0; line < (size_t)layout->lines[level]; line++) {
            double sum = 0;
            float smallest = 0;
            for (size_t i = line * FRL_TREE_FAN; i < (line + 1) * FRL_TREE_FAN; i++) {
                float candidate = tree[layout->mins[level] + i];
                sum += tree[layout->sums[level] + i];
                if (candidate > 0 && (smallest == 0 || candidate < smallest))
                    smallest = candidate;
            }
            tree[layout->sums[level + 1] + line] = (float)sum;
            tree[layout->mins[level + 1] + line] = smallest;
        }
}

static void admit(const frl_reference_session *s, const frl_node_def *def, const frl_tree_layout *layout) {
    float *tree = state_of(s, def, 0);
    frl_ring_marks *marks = state_of(s, def, 1);
    tree[layout->largest] = fmaxf(tree[layout->largest], 1);
    for (int row = 0; row < def->count; row++) {
        int64_t item = item_in(row, marks->stored.end, def->count);
        if (item < marks->stored.first)
            tree[row] = 0;
        else if (item >= marks->known.end)
            tree[row] = tree[layout->largest];
    }
    marks->known = marks->stored;
    rebuild(tree, layout);
}

static void update(const frl_reference_session *s, const frl_node_def *def, const frl_tree_layout *layout) {
    float *tree = state_of(s, def, 0);
    const frl_ring_marks *marks = state_of(s, def, 1);
    const int32_t *drawn = state_of(s, def, 2);
    const float *proposed = state_of(s, def, 3);
    for (int row = s->first_row; row < s->first_row + s->rows; row++) {
        if (!isfinite(proposed[row]) || proposed[row] <= 0 ||
            item_in(drawn[row], marks->known.end, def->count) < marks->stored.first)
            continue;
        tree[drawn[row]] = fminf(fmaxf(proposed[row], FRL_LEAST_PRIORITY), FRL_GREATEST_PRIORITY);
        tree[layout->largest] = fmaxf(tree[layout->largest], tree[drawn[row]]);
    }
    rebuild(tree, layout);
}

static int pick(const double weights[4], double uniform) {
    double left = uniform * (weights[0] + weights[1] + weights[2] + weights[3]);
    int i = 0;
    while (i < 3 && left >= weights[i])
        left -= weights[i++];
    return i;
}

static int32_t descend(const float *tree, const frl_tree_layout *layout, uint64_t key, int row) {
    int32_t entry = 0;
    for (int level = layout->top - 1; level >= 0; level--) {
        const float *line = tree + layout->sums[level] + (size_t)entry * FRL_TREE_FAN;
        uint64_t bits = frl_derive(key, frl_descent_counter(row, level));
        double columns[4] = {0};
        for (int i = 0; i < FRL_TREE_FAN; i++)
            columns[i % 4] += line[i];
        int column = pick(columns, frl_descent_uniform(bits, 0));
        const double children[4] = {line[column], line[column + 4], line[column + 8], line[column + 12]};
        entry = entry * FRL_TREE_FAN + column + 4 * pick(children, frl_descent_uniform(bits, 1));
    }
    return entry;
}

void frl_reference_sampling_effect(frl_reference_session *s, const frl_node_def *def) {
    frl_tree_layout layout = frl_tree_layout_for(def->count);
    if (def->op == FRL_OP_TREE_ADMIT) {
        admit(s, def, &layout);
    } else if (def->op == FRL_OP_TREE_UPDATE) {
        update(s, def, &layout);
    } else {
        int32_t *drawn = (int32_t *)state_of(s, def, 0) + s->first_row;
        if (def->op == FRL_OP_DEAL)
            frl_deal(state_of(s, def, 1), key_of(s, def), def->count, drawn, s->rows);
        for (int row = 0; def->op == FRL_OP_TREE_DRAW && row < s->rows; row++)
            drawn[row] = descend(state_of(s, def, 1), &layout, key_of(s, def), row);
    }
}

// The row that is `steps` links from `start`, or -1 if the trail ends sooner.
static int32_t along(const frl_reference_session *s, const frl_node_def *def, int32_t start, int steps) {
    const int32_t *links = state_of(s, def, 0);
    for (int32_t at = start;; steps--) {
        int32_t next = links[frl_reference_index(s, def->states[0], 0, at, 0)];
        if (steps == 0 || next == at)
            return steps == 0 ? at : -1;
        at = next;
    }
}

static double on_trail(const frl_reference_session *s, const frl_node_def *def, int32_t start, int col) {
    if (col < def->count) {
        int32_t at = along(s, def, start, col);
        return at < 0 ? 0 : *frl_reference_float(s, def->states[1], 0, at, 0);
    }
    double product = 1;
    for (int step = 0; step < col - def->count && along(s, def, start, step) >= 0; step++)
        product *= def->values[0] * *frl_reference_float(s, def->states[1], 0, along(s, def, start, step), 1);
    return product;
}

double frl_reference_sampled(const frl_reference_session *s, const frl_node_def *def, int row, int col) {
    if (def->op == FRL_OP_RANDOM_INDEX) {
        frl_span stored = ((const frl_ring_marks *)state_of(s, def, 0))->stored;
        int64_t item = stored.first + frl_below(frl_derive(key_of(s, def), row), stored.end - stored.first);
        return (int32_t)(item % def->count);
    }
    int32_t start = (int32_t)*frl_reference_at(s, def->inputs[0], 0, row, 0);
    if (def->op == FRL_OP_TREE_RATIO) {
        const float *tree = state_of(s, def, 0);
        frl_tree_layout layout = frl_tree_layout_for(def->count);
        return (double)tree[layout.mins[layout.top]] / tree[start];
    }
    if (def->op == FRL_OP_TRAIL)
        return on_trail(s, def, start, col);
    int steps = def->count - 1;
    while (along(s, def, start, steps) < 0)
        steps--;
    return along(s, def, start, steps);
}
