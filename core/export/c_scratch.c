#include "core/export/c_scratch.h"

#include <limits.h>

static bool is_elementwise(const frl_term *term) {
    return term->kind < FRL_OP_COUNT && frl_op_is((frl_op)term->kind, FRL_IS_ELEMENTWISE);
}

static bool is_read_where_it_lies(const frl_term *term) {
    return term->kind == FRL_OP_CONSTANT || term->kind == FRL_TERM_OBSERVATION ||
           term->kind == FRL_TERM_STATE || term->kind == FRL_OP_PIXELS;
}

// The smallest free array that is large enough, else the largest, else a new one. An element-wise term may
// take that of an input which nothing reads later.
static int choose_array(const frl_c_scratch *scratch, const frl_term *const *holders, const frl_term *term) {
    int best = scratch->count;
    long best_misfit = LONG_MAX;
    for (int i = 0; i < scratch->count; i++) {
        bool in_place = holders[i]->last_reader == term->index && is_elementwise(term);
        bool free = in_place || holders[i]->last_reader < term->index;
        long spare = scratch->sizes[i] - term->cols;
        long misfit = in_place ? -1 : spare >= 0 ? spare : FRL_MAX_GRAPH_COLS - spare;
        if (free && (scratch->sizes[i] == 1) == (term->cols == 1) && misfit < best_misfit) {
            best = i;
            best_misfit = misfit;
        }
    }
    return best;
}

frl_c_scratch frl_c_scratch_plan(frl_formula *formula) {
    frl_c_scratch scratch = {.array_of = FRL_NEW(&formula->arena, int, formula->count),
                             .sizes = FRL_NEW(&formula->arena, int, formula->count)};
    const frl_term **holders = FRL_NEW(&formula->arena, const frl_term *, formula->count);
    for (int i = 0; !formula->arena.failed && i < formula->count; i++) {
        const frl_term *term = formula->terms[i];
        scratch.array_of[i] = -1;
        if (is_read_where_it_lies(term))
            continue;
        int array = scratch.array_of[i] = choose_array(&scratch, holders, term);
        scratch.count = FRL_MAX(scratch.count, array + 1);
        scratch.sizes[array] = FRL_MAX(scratch.sizes[array], term->cols);
        holders[array] = term;
    }
    return scratch;
}
