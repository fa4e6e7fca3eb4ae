// Steps that draw random numbers, or move values between tables and the arena.
#include "backends/cpu/steps.h"
#include "core/graph/draws.h"

#include <assert.h>
#include <string.h>

// An i32 value in the arena, which is otherwise floats.
typedef uint32_t word __attribute__((may_alias));

// Where a row's first column lies in a matrix of `cols` columns. `lanes` is a power of two.
static ptrdiff_t row_place(ptrdiff_t row, ptrdiff_t cols, ptrdiff_t lanes) {
    return (row & -lanes) * cols + (row & (lanes - 1));
}

void frl_cpu_draw(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    const frl_node_def *def = &step->step->def;
    const frl_cpu_session *session = slice->session;
    const frl_program_def *program = slice->program->def;
    uint64_t key = frl_run_key(def, program, *(const int64_t *)session->states[program->runs.id].data);
    word *out = (word *)frl_cpu_at(slice, &step->out, 0, 0);
    int lanes = slice->kernels->lanes;
    int first = slice->first_row;
    int rows = slice->rows;

    if (def->op == FRL_OP_SHUFFLED_INDEX) {
        assert(session->first_row + session->rows <= def->count);
        for (int row = 0; row < rows; row++)
            out[row] = frl_permute(key, session->first_row + first + row, def->count);
    } else if (def->op == FRL_OP_RANDOM_INDEX) {
        uint32_t count = *(const uint32_t *)frl_cpu_state_of(slice, step, 0)->data;
        for (int row = 0; row < rows; row++)
            out[row] = frl_below(frl_derive(key, first + row), count);
    } else {
        for (int row = 0; row < rows; row++) {
            uint64_t bits = frl_derive(key, first + row);
            out[row_place(row, 2, lanes)] = (uint32_t)bits;
            out[row_place(row, 2, lanes) + lanes] = (uint32_t)(bits >> 32);
        }
    }
}

void frl_cpu_noise(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    slice->kernels->noise(step->step->def.op, frl_cpu_at(slice, &step->out, 0, 0),
                          frl_cpu_at(slice, &step->in[0], 0, 0), slice->blocks, step->step->def.shape.cols);
}

void frl_cpu_read_state(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    frl_shape shape = step->step->def.shape;
    for (int member = 0; member < shape.members; member++)
        slice->kernels->splat(frl_cpu_at(slice, &step->out, member, 0),
                              frl_cpu_member(frl_cpu_state_of(slice, step, 0), member), shape.cols);
}

void frl_cpu_store(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    for (int member = 0; slice->index == 0 && member < step->in_shape.members; member++)
        for (int col = 0; col < step->in_shape.cols; col++)
            frl_cpu_member(frl_cpu_state_of(slice, step, 0), member)[col] =
                frl_cpu_at(slice, &step->in[0], member, 0)[col * step->in[0].col_stride];
}

static const frl_state_def *table_of(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    return &slice->session->base.graph->states[step->step->def.states[0].id];
}

// A value of one column lies in the arena just as a table of one column does.
static void gather_column(word *out, const word *column, size_t column_rows, const word *index,
                          size_t first_row, size_t rows) {
    if (!index) {
        assert(rows == 0 || first_row + rows <= column_rows);
        memcpy(out, column + FRL_MIN(first_row, column_rows), rows * sizeof *out);
        return;
    }
#pragma GCC unroll 4
    for (size_t row = 0; row < rows; row++) {
        assert(index[row] < column_rows);
        out[row] = column[index[row]];
    }
}

void frl_cpu_gather(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    const frl_node_def *def = &step->step->def;
    const frl_state_def *table = table_of(slice, step);
    const void *data = frl_cpu_state_of(slice, step, 0)->data;
    const word *index = def->inputs[0].id ? (const word *)frl_cpu_at(slice, &step->in[0], 0, 0) : NULL;
    float *out = frl_cpu_at(slice, &step->out, 0, 0);
    const ptrdiff_t lanes = slice->kernels->lanes;
    const ptrdiff_t cols = def->shape.cols;
    const size_t stride = table->cols;
    const size_t first_col = def->first;
    const size_t table_rows = table->rows;
    const size_t first_row = slice->session->first_row + slice->first_row;
    const bool bytes = table->dtype == FRL_U8;

    // Stale numbers in the spare lanes could be denormals, which are slow where nothing flushes them.
    if (slice->rows % lanes)
        memset(out + (slice->blocks - 1) * cols * lanes, 0, cols * lanes * sizeof *out);
    if (stride == 1 && !bytes) {
        gather_column((word *)out, data, table_rows, index, first_row, slice->rows);
        return;
    }
    for (int row = 0, rows = slice->rows; row < rows; row++) {
        size_t source = index ? index[row] : first_row + row;
        assert(source < table_rows);
        size_t from = source * stride + first_col;
        float *to = out + row_place(row, cols, lanes);
        if (bytes)
            for (ptrdiff_t col = 0; col < cols; col++)
                to[col * lanes] = ((const uint8_t *)data)[from + col];
        else
            for (ptrdiff_t col = 0; col < cols; col++)
                ((word *)to)[col * lanes] = ((const word *)data)[from + col];
    }
}

void frl_cpu_scatter(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    const frl_cpu_state *table = frl_cpu_state_of(slice, step, 0);
    const float *in = frl_cpu_at(slice, &step->in[0], 0, 0);
    ptrdiff_t lanes = slice->kernels->lanes;
    size_t first_row = slice->session->first_row + slice->first_row;
    assert(slice->session->first_row + slice->session->rows <= table_of(slice, step)->rows);
    if (table->stride == 1 && slice->rows > 0) {
        memcpy((float *)table->data + first_row, in, slice->rows * sizeof *in);
        return;
    }
    for (int row = 0; row < slice->rows; row++) {
        float *to = (float *)table->data + (first_row + row) * table->stride + step->step->def.first;
        const float *from = in + row_place(row, step->in_shape.cols, lanes);
        for (int col = 0; col < step->in_shape.cols; col++)
            to[col] = from[col * lanes];
    }
}

// Each sum waits for the one after it, so there is little for a second thread to do.
void frl_cpu_scan_back(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    if (slice->index != 0)
        return;
    slice->kernels->scan_back(frl_cpu_state_of(slice, step, 0)->data, frl_cpu_state_of(slice, step, 1)->data,
                              table_of(slice, step)->rows, step->step->def.count);
}

void frl_cpu_stop_if(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    *slice->stopped = *frl_cpu_at(slice, &step->in[0], 0, 0) != 0;
}
