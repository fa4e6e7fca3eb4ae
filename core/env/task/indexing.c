// Indices, slices and named components.
#include "core/env/task/compiler.h"

#include <string.h>

typedef struct {
    int first, step, count;
} range;

static frl_expr *pick(frl_task_compiler *c, frl_expr *from, range rows, range cols) {
    int *indices = FRL_ALLOCATE(c, int, (int64_t)rows.count *cols.count);
    for (int row = 0; indices && row < rows.count; row++)
        for (int col = 0; col < cols.count; col++)
            indices[row * cols.count + col] =
                (rows.first + row * rows.step) * from->cols + cols.first + col * cols.step;
    return frl_expr_gather(c, from, indices, rows.count, cols.count);
}

// Unlike Python's, a slice that reaches past the end is a mistake.
static bool read_bound(frl_task_compiler *c, frl_expr *bound, int length, int *value) {
    if (!bound)
        return true;
    if (!frl_whole_constant(c, bound, "a slice's bound", -length, length, value))
        return false;
    *value += *value < 0 ? length : 0;
    return true;
}

static bool read_range(frl_task_compiler *c, const frl_subscript *subscript, int length, range *out) {
    *out = (range){.step = 1, .count = 1};
    if (!subscript->is_slice) {
        if (!frl_whole_constant(c, subscript->start, "the index", -length, length - 1, &out->first))
            return false;
        out->first += out->first < 0 ? length : 0;
        return true;
    }
    if (subscript->step && !frl_whole_constant(c, subscript->step, "a slice's step", -FRL_MAX_TASK_NUMBERS,
                                               FRL_MAX_TASK_NUMBERS, &out->step))
        return false;
    if (out->step == 0)
        return frl_reject(c, "a slice's step cannot be 0");

    bool backwards = out->step < 0;
    int stop = backwards ? -1 : length;
    out->first = backwards ? length - 1 : 0;
    if (!read_bound(c, subscript->start, length, &out->first) ||
        !read_bound(c, subscript->stop, length, &stop))
        return false;
    out->first = backwards ? FRL_MIN(out->first, length - 1) : out->first;
    out->count =
        backwards ? FRL_CEIL_DIV(out->first - stop, -out->step) : FRL_CEIL_DIV(stop - out->first, out->step);
    return out->count > 0 || frl_reject(c, "this slice of %d is empty", length);
}

frl_expr *frl_expr_index(frl_task_compiler *c, frl_expr *from, const frl_subscript *subscripts, int count) {
    if (!frl_expr_numeric(c, from))
        return NULL;
    // One part's field is a vector where several parts' is a matrix, and `[:, 2]` suits both.
    bool by_rows = from->rows > 1 || count == 2;
    range rows = {0, 1, from->rows};
    range cols = {0, 1, from->cols};
    if (by_rows && !read_range(c, &subscripts[0], from->rows, &rows))
        return NULL;
    if ((!by_rows || count == 2) && !read_range(c, &subscripts[count - 1], from->cols, &cols))
        return NULL;
    return pick(c, from, rows, cols);
}

frl_expr *frl_expr_component(frl_task_compiler *c, frl_expr *from, const char *name) {
    static const struct {
        const char *name;
        range cols;
    } components[] = {{"x", {0, 1, 1}}, {"y", {1, 1, 1}}, {"z", {2, 1, 1}}, {"xy", {0, 1, 2}}};
    if (!frl_expr_numeric(c, from))
        return NULL;
    frl_candidates candidates = {.nearest.typed = name};
    for (size_t i = 0; i < FRL_COUNT(components); i++) {
        frl_offer_candidate(&candidates, components[i].name);
        if (strcmp(components[i].name, name) != 0)
            continue;
        range cols = components[i].cols;
        if (from->cols < 2 || from->cols > 3 || cols.first >= from->cols)
            return frl_refuse(c, "%s has no .%s; use an index, as in [0]", frl_describe_shape(from).text,
                              name);
        return pick(c, from, (range){0, 1, from->rows}, cols);
    }
    return frl_refuse_unknown(c, "component", &candidates);
}
