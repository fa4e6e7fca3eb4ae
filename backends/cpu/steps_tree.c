// Steps on a priority tree. A node is always summed anew from its children, so no rounding error builds up.
// Every variant uses vectors of four here, which is one draw of a descent.
#define FRL_LANES 4

#include "backends/cpu/simd/vector.h"
#include "backends/cpu/steps.h"
#include "core/graph/sampling.h"

#include <float.h>
#include <math.h>

INLINE vec column_sums(const float *line) {
    return (load(line) + load(line + 4)) + (load(line + 8) + load(line + 12));
}

INLINE vec unless_empty(const float *entries) {
    return choose(load(entries) == 0, splat(INFINITY), load(entries));
}

INLINE float smallest_of(const float *line) {
    vec least = smaller(smaller(unless_empty(line), unless_empty(line + 4)),
                        smaller(unless_empty(line + 8), unless_empty(line + 12)));
    least = smaller(least, SHUFFLE(least, least, 2, 3, 0, 1));
    least = smaller(least, SHUFFLE(least, least, 1, 0, 3, 2));
    return choose(least == INFINITY, splat(0), least)[0];
}

INLINE void refresh_parent(float *tree, const frl_tree_layout *layout, int level, size_t line) {
    vec sums = column_sums(tree + layout->sums[level] + line * FRL_TREE_FAN);
    tree[layout->sums[level + 1] + line] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
    tree[layout->mins[level + 1] + line] = smallest_of(tree + layout->mins[level] + line * FRL_TREE_FAN);
}

static void set_items(float *tree, const frl_tree_layout *layout, int capacity, frl_span items,
                      float priority) {
    while (items.first < items.end) { // twice, across the ring's seam
        size_t first = items.first % capacity;
        size_t last = FRL_MIN(first + (items.end - items.first), (size_t)capacity) - 1;
        items.first += (int64_t)(last + 1 - first);
        for (size_t row = first; row <= last; row++)
            tree[row] = priority;
        for (int level = 0; level < layout->top; level++) {
            first /= FRL_TREE_FAN;
            last /= FRL_TREE_FAN;
            for (size_t line = first; line <= last; line++)
                refresh_parent(tree, layout, level, line);
        }
    }
}

void frl_cpu_tree_admit(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    if (slice->index != 0)
        return;
    int capacity = step->step->def.count;
    frl_tree_layout layout = frl_tree_layout_for(capacity);
    float *tree = frl_cpu_state_of(slice, step, 0)->data;
    frl_ring_marks *marks = frl_cpu_state_of(slice, step, 1)->data;
    frl_span stored = marks->stored;
    frl_span vacated = {FRL_MAX(marks->known.first, stored.end - capacity), stored.first};
    frl_span added = {FRL_MAX(marks->known.end, stored.first), stored.end};
    tree[layout.largest] = FRL_MAX(tree[layout.largest], 1);
    set_items(tree, &layout, capacity, vacated, 0);
    set_items(tree, &layout, capacity, added, tree[layout.largest]);
    marks->known = stored;
}

// For four rows at once. A uniform number below 1 keeps the target below the rounded total, and a weight of
// zero adds nothing to the one before, so it is never picked.
INLINE ivec pick(const vec weights[4], vec uniform) {
    vec two = weights[0] + weights[1];
    vec three = two + weights[2];
    vec target = uniform * (three + weights[3]);
    return -((target >= weights[0]) + (target >= two) + (target >= three));
}

INLINE ivec pick_children(const float *level_sums, ivec entries, const uint64_t bits[LANES]) {
    const float *lines[LANES];
    vec weights[4];
    vec uniforms[2] = {0};
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        lines[lane] = level_sums + (size_t)entries[lane] * FRL_TREE_FAN;
        weights[lane] = column_sums(lines[lane]);
        UNROLL for (int which = 0; which < 2; which++) uniforms[which][lane] =
            frl_descent_uniform(bits[lane], which);
    }
    transpose(weights);
    ivec column = pick(weights, uniforms[0]);
    UNROLL for (int i = 0; i < 4; i++) weights[i] =
        (vec){lines[0][column[0] + 4 * i], lines[1][column[1] + 4 * i], lines[2][column[2] + 4 * i],
              lines[3][column[3] + 4 * i]};
    return entries * FRL_TREE_FAN + column + 4 * pick(weights, uniforms[1]);
}

enum { DESCENTS_AT_ONCE = 64 };

// Descents go down together, a level at a time, and each asks for its next line while the others work.
static void descend(const float *tree, const frl_tree_layout *layout, uint64_t key, int first_row, int rows,
                    int32_t *drawn) {
    ivec entries[DESCENTS_AT_ONCE / LANES] = {0};
    for (int level = layout->top - 1; level >= 0; level--)
        for (int group = 0; group * LANES < rows; group++) {
            uint64_t bits[LANES];
            UNROLL for (int lane = 0; lane < LANES; lane++) bits[lane] =
                frl_derive(key, frl_descent_counter(first_row + group * LANES + lane, level));
            entries[group] = pick_children(tree + layout->sums[level], entries[group], bits);
            for (int lane = 0; level > 0 && lane < LANES; lane++)
                __builtin_prefetch(tree + layout->sums[level - 1] +
                                   (size_t)entries[group][lane] * FRL_TREE_FAN);
        }
    for (int row = 0; row < rows; row++)
        drawn[row] = entries[row / LANES][row % LANES];
}

void frl_cpu_tree_draw(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    frl_tree_layout layout = frl_tree_layout_for(step->step->def.count);
    int32_t *drawn = (int32_t *)frl_cpu_state_of(slice, step, 0)->data + slice->session->first_row;
    for (int row = slice->first_row, end = row + slice->rows; row < end; row += DESCENTS_AT_ONCE)
        descend(frl_cpu_state_of(slice, step, 1)->data, &layout, frl_cpu_run_key(slice, step), row,
                FRL_MIN(DESCENTS_AT_ONCE, end - row), drawn + row);
}

void frl_cpu_tree_ratio(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    frl_tree_layout layout = frl_tree_layout_for(step->step->def.count);
    const float *tree = frl_cpu_state_of(slice, step, 0)->data;
    const frl_cpu_word *index = (const frl_cpu_word *)frl_cpu_at(slice, &step->in[0], 0, 0);
    float *out = frl_cpu_at(slice, &step->out, 0, 0);
    float smallest = tree[layout.mins[layout.top]];
    for (int row = 0, rows = slice->rows; row < rows; row++)
        out[row] = smallest / tree[index[row]];
}

static void refresh_ancestors(float *tree, const frl_tree_layout *layout, const int32_t *drawn, int rows) {
    for (int level = 0; level < layout->top; level++) {
        bool whole_level = layout->lines[level] <= rows;
        int shift = __builtin_ctz(FRL_TREE_FAN) * (level + 1);
        for (int i = 0; i < (whole_level ? layout->lines[level] : rows); i++)
            refresh_parent(tree, layout, level, whole_level ? (size_t)i : (size_t)drawn[i] >> shift);
    }
}

// One slice takes all the rows in order, so that duplicates resolve the same way for any number of slices.
void frl_cpu_tree_update(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    if (slice->index != 0)
        return;
    int capacity = step->step->def.count;
    int rows = slice->session->rows;
    frl_tree_layout layout = frl_tree_layout_for(capacity);
    float *tree = frl_cpu_state_of(slice, step, 0)->data;
    const frl_ring_marks *marks = frl_cpu_state_of(slice, step, 1)->data;
    const int32_t *drawn = (int32_t *)frl_cpu_state_of(slice, step, 2)->data + slice->session->first_row;
    const float *proposed = (float *)frl_cpu_state_of(slice, step, 3)->data + slice->session->first_row;

    int oldest_row = (int)(marks->known.first % capacity);
    int64_t overwritten = marks->stored.first - marks->known.first;
    float largest = tree[layout.largest];
    for (int row = 0; row < rows; row++) {
        int after_oldest = drawn[row] - oldest_row + (drawn[row] < oldest_row ? capacity : 0);
        if (!(proposed[row] > 0 && proposed[row] <= FLT_MAX) || after_oldest < overwritten)
            continue;
        float priority = FRL_MIN(FRL_MAX(proposed[row], FRL_LEAST_PRIORITY), FRL_GREATEST_PRIORITY);
        tree[drawn[row]] = priority;
        largest = FRL_MAX(largest, priority);
    }
    tree[layout.largest] = largest;
    refresh_ancestors(tree, &layout, drawn, rows);
}
