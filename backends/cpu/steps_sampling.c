// Steps that draw rows of a ring without priorities, and follow links between rows.
#include "backends/cpu/steps.h"
#include "core/graph/sampling.h"

#include <string.h>

void frl_cpu_random_index(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    frl_span stored = ((const frl_ring_marks *)frl_cpu_state_of(slice, step, 0)->data)->stored;
    uint64_t key = frl_cpu_run_key(slice, step);
    uint32_t capacity = step->step->def.count;
    uint32_t oldest = stored.first % capacity;
    uint32_t count = stored.end - stored.first;
    frl_cpu_word *out = (frl_cpu_word *)frl_cpu_at(slice, &step->out, 0, 0);
    for (int row = 0, first = slice->first_row, rows = slice->rows; row < rows; row++) {
        uint32_t at = oldest + frl_below(frl_derive(key, first + row), count);
        out[row] = at < capacity ? at : at - capacity;
    }
}

// Where a row's item lies in the pass depends on how many were skipped before it, so one slice deals all.
void frl_cpu_deal(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    if (slice->index != 0)
        return;
    int32_t *drawn = (int32_t *)frl_cpu_state_of(slice, step, 0)->data + slice->session->first_row;
    frl_deal(frl_cpu_state_of(slice, step, 1)->data, frl_cpu_run_key(slice, step), step->step->def.count,
             drawn, slice->session->rows);
}

// Trails advance together, a link at a time, so that their cache misses overlap.
void frl_cpu_trail_end(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    const uint32_t *links = frl_cpu_state_of(slice, step, 0)->data;
    size_t stride = frl_cpu_state_of(slice, step, 0)->stride;
    frl_cpu_word *at = (frl_cpu_word *)frl_cpu_at(slice, &step->out, 0, 0);
    memcpy(at, frl_cpu_at(slice, &step->in[0], 0, 0), slice->rows * sizeof *at);
    for (int taken = 1; taken < step->step->def.count; taken++)
        for (int row = 0, rows = slice->rows; row < rows; row++)
            at[row] = links[at[row] * stride];
}

enum { TRAILS_AT_ONCE = 64 }; // a whole number of blocks

static void follow_trails(const frl_cpu_slice *slice, const frl_cpu_step *step, int first, int rows) {
    const frl_cpu_state *links = frl_cpu_state_of(slice, step, 0);
    const frl_cpu_state *values = frl_cpu_state_of(slice, step, 1);
    const ptrdiff_t lanes = slice->kernels->lanes;
    const ptrdiff_t length = step->step->def.count;
    const float decay = (float)step->step->def.values[0];
    int32_t at[TRAILS_AT_ONCE]; // -1 past the end
    float *out[TRAILS_AT_ONCE];
    memcpy(at, frl_cpu_at(slice, &step->in[0], 0, 0) + first, rows * sizeof *at);
    for (int row = 0; row < rows; row++) {
        out[row] =
            frl_cpu_at(slice, &step->out, 0, 0) + frl_cpu_row_place(first + row, 2 * length + 1, lanes);
        out[row][length * lanes] = 1;
    }
    for (ptrdiff_t taken = 0; taken < length; taken++)
        for (int row = 0; row < rows; row++) {
            float *value = out[row] + taken * lanes;
            float *product = value + length * lanes;
            if (at[row] < 0) {
                *value = 0;
                product[lanes] = *product;
                continue;
            }
            const float *pair = (const float *)values->data + at[row] * values->stride;
            int32_t next = ((const int32_t *)links->data)[at[row] * links->stride];
            *value = pair[0];
            product[lanes] = *product * decay * pair[1];
            at[row] = next == at[row] ? -1 : next;
        }
}

void frl_cpu_trail(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    for (int first = 0; first < slice->rows; first += TRAILS_AT_ONCE)
        follow_trails(slice, step, first, FRL_MIN(TRAILS_AT_ONCE, slice->rows - first));
}
