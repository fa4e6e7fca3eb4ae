#include "core/graph/build.h"

frl_node frl_unary(frl_graph *g, frl_op op, frl_node x) {
    return frl_emit(g, (frl_node_def){op, .inputs = {x}});
}

frl_node frl_binary(frl_graph *g, frl_op op, frl_node x, frl_node y) {
    return frl_emit(g, (frl_node_def){op, .inputs = {x, y}});
}

frl_node frl_constant(frl_graph *g, double value) {
    return frl_emit(g, (frl_node_def){FRL_OP_CONSTANT, .values = {value}});
}

frl_node frl_broadcast(frl_graph *g, frl_node x, frl_shape shape) {
    return frl_same_shape(frl_shape_of(g, x), shape)
               ? x
               : frl_emit(g, (frl_node_def){FRL_OP_COPY, shape, .inputs = {x}});
}

frl_node frl_select(frl_graph *g, frl_node condition, frl_node if_true, frl_node if_false) {
    return frl_emit(g, (frl_node_def){FRL_OP_SELECT, .inputs = {condition, if_true, if_false}});
}

frl_node frl_clamp(frl_graph *g, frl_node x, frl_node low, frl_node high) {
    return frl_min(g, frl_max(g, x, low), high);
}

frl_node frl_clip(frl_graph *g, frl_node x, double bound) {
    frl_node low = frl_constant(g, -bound);
    return frl_clamp(g, x, low, frl_constant(g, bound));
}

frl_node frl_square(frl_graph *g, frl_node x) {
    return frl_mul(g, x, x);
}

frl_node frl_scale(frl_graph *g, frl_node x, double factor) {
    return factor == 1 ? x : frl_mul(g, x, frl_constant(g, factor));
}

frl_node frl_shift(frl_graph *g, frl_node x, double term) {
    return frl_add(g, x, frl_constant(g, term));
}

frl_node frl_linear(frl_graph *g, frl_node x, frl_state weights, frl_state bias) {
    return frl_emit(g, (frl_node_def){FRL_OP_LINEAR, .inputs = {x}, .states = {weights, bias}});
}

frl_node frl_linear_first(frl_graph *g, frl_node x, frl_state weights, frl_state bias) {
    return frl_emit(g, (frl_node_def){FRL_OP_LINEAR, .inputs = {x}, .states = {weights, bias}, .count = 1});
}

frl_node frl_slice(frl_graph *g, frl_node x, int first, int cols) {
    return frl_emit(g, (frl_node_def){FRL_OP_SLICE, .shape.cols = cols, .inputs = {x}, .first = first});
}

frl_node frl_join(frl_graph *g, frl_node x, frl_node y) {
    return x.id && y.id ? frl_concat(g, x, y) : x.id ? x : y;
}

static frl_node reduce(frl_graph *g, frl_op op, frl_node x, frl_axis axis) {
    if (op != FRL_OP_ARGMAX && frl_axis_length(frl_shape_of(g, x), axis) == 1)
        return x;
    return frl_emit(g, (frl_node_def){op, .inputs = {x}, .axis = axis});
}

frl_node frl_sum(frl_graph *g, frl_node x, frl_axis axis) {
    return reduce(g, FRL_OP_SUM, x, axis);
}

frl_node frl_largest(frl_graph *g, frl_node x, frl_axis axis) {
    return reduce(g, FRL_OP_LARGEST, x, axis);
}

frl_node frl_smallest(frl_graph *g, frl_node x, frl_axis axis) {
    return frl_neg(g, frl_largest(g, frl_neg(g, x), axis));
}

frl_node frl_argmax(frl_graph *g, frl_node x, frl_axis axis) {
    return reduce(g, FRL_OP_ARGMAX, x, axis);
}

frl_node frl_row_mean(frl_graph *g, frl_node x) {
    frl_shape shape = frl_shape_of(g, x);
    frl_node sum = frl_sum(g, frl_sum(g, x, FRL_COLS), FRL_MEMBERS);
    return frl_scale(g, sum, 1.0 / FRL_MAX(1, shape.members * shape.cols));
}

frl_node frl_one_hot(frl_graph *g, frl_node position, frl_axis axis, int length) {
    frl_shape shape = {.members = axis == FRL_MEMBERS ? length : 1, .cols = axis == FRL_COLS ? length : 1};
    return frl_equal(g, frl_emit(g, (frl_node_def){FRL_OP_POSITION, shape, .axis = axis}), position);
}

frl_node frl_dropout(frl_graph *g, frl_node x, frl_node keys, double rate) {
    return frl_emit(g, (frl_node_def){FRL_OP_DROPOUT, .inputs = {x, keys}, .values = {rate}});
}

frl_node frl_standardize_cols(frl_graph *g, frl_node x, double epsilon) {
    return frl_emit(g, (frl_node_def){FRL_OP_STANDARDIZE, .inputs = {x}, .values = {epsilon}});
}

frl_node frl_sort(frl_graph *g, frl_node x) {
    return frl_unary(g, FRL_OP_SORT, x);
}

frl_node frl_quantile_loss(frl_graph *g, frl_node quantiles, frl_node targets) {
    return frl_binary(g, FRL_OP_QUANTILE_LOSS, quantiles, targets);
}

frl_node frl_row_count(frl_graph *g) {
    return frl_emit(g, (frl_node_def){.op = FRL_OP_ROW_COUNT});
}

frl_node frl_sum_rows(frl_graph *g, frl_node x) {
    return frl_unary(g, FRL_OP_SUM_ROWS, x);
}

frl_node frl_mean(frl_graph *g, frl_node x) {
    frl_shape shape = frl_shape_of(g, x);
    frl_node sum = frl_sum(g, frl_sum(g, x, FRL_COLS), FRL_MEMBERS);
    if (shape.batched) {
        sum = frl_sum_rows(g, sum);
        sum = frl_div(g, sum, frl_row_count(g));
    }
    return frl_scale(g, sum, 1.0 / FRL_MAX(1, shape.members * shape.cols));
}

frl_node frl_mse(frl_graph *g, frl_node x, frl_node target) {
    return frl_mean(g, frl_square(g, frl_sub(g, x, target)));
}

frl_node frl_random_keys(frl_graph *g) {
    return frl_emit(g, (frl_node_def){.op = FRL_OP_RANDOM_KEYS});
}

frl_node frl_uniform(frl_graph *g, frl_node keys, int cols) {
    return frl_emit(g, (frl_node_def){FRL_OP_UNIFORM, .shape.cols = cols, .inputs = {keys}});
}

frl_node frl_normal(frl_graph *g, frl_node keys, int cols) {
    return frl_emit(g, (frl_node_def){FRL_OP_NORMAL, .shape.cols = cols, .inputs = {keys}});
}

frl_node frl_shuffled_index(frl_graph *g, int count) {
    return frl_emit(g, (frl_node_def){FRL_OP_SHUFFLED_INDEX, .count = count});
}

frl_node frl_rotated_index(frl_graph *g, int count) {
    return frl_emit(g, (frl_node_def){FRL_OP_ROTATED_INDEX, .count = count});
}

frl_node frl_read(frl_graph *g, frl_state state) {
    return frl_emit(g, (frl_node_def){FRL_OP_READ, .states = {state}});
}

frl_node frl_rows(frl_graph *g, frl_state table) {
    return frl_gather(g, table, (frl_node){0}, 0, g->states[table.id].cols);
}

frl_node frl_gather(frl_graph *g, frl_state table, frl_node index, int first, int cols) {
    return frl_emit(g, (frl_node_def){FRL_OP_GATHER, .shape.cols = cols, .inputs = {index}, .states = {table},
                                      .first = first});
}

void frl_store(frl_graph *g, frl_state state, frl_node x) {
    frl_emit(g, (frl_node_def){FRL_OP_STORE, .inputs = {x}, .states = {state}});
}

void frl_scatter(frl_graph *g, frl_state table, frl_node x) {
    frl_emit(g, (frl_node_def){FRL_OP_SCATTER, .inputs = {x}, .states = {table}});
}

void frl_scan_back(frl_graph *g, frl_state sums, frl_state decays, int stride) {
    frl_emit(g, (frl_node_def){FRL_OP_SCAN_BACK, .states = {sums, decays}, .count = stride});
}

void frl_stop_if(frl_graph *g, frl_node condition) {
    frl_unary(g, FRL_OP_STOP_IF, condition);
}

void frl_draw_members(frl_graph *g, frl_params subset, frl_params ensemble) {
    frl_emit(g, (frl_node_def){FRL_OP_DRAW_MEMBERS, .states = {subset.first, ensemble.first},
                               .count = ensemble.count});
}

void frl_polyak(frl_graph *g, frl_params targets, frl_params sources, double tau) {
    frl_emit(g, (frl_node_def){FRL_OP_POLYAK, .states = {targets.first, sources.first},
                               .count = sources.count, .values[FRL_TAU] = tau});
}
