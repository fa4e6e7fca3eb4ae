// One list of cases for every op. It serves both the comparison of backends and the gradient checks.
#include "core/graph/autodiff.h"
#include "core/graph/recurrence.h"
#include "core/graph/sampling.h"
#include "tests/kernels/image_cases.h"
#include "tests/kernels/trial.h"

static const frl_op activations[] = {FRL_OP_RELU, FRL_OP_TANH, FRL_OP_ELU, FRL_OP_LEAKY_RELU};
static const frl_op unary_ops[] = {FRL_OP_NEG,  FRL_OP_EXP,  FRL_OP_SQRT, FRL_OP_LOG,       FRL_OP_SIGMOID,
                                   FRL_OP_RELU, FRL_OP_TANH, FRL_OP_ELU,  FRL_OP_LEAKY_RELU};
static const frl_op binary_ops[] = {FRL_OP_ADD, FRL_OP_SUB, FRL_OP_MUL, FRL_OP_DIV, FRL_OP_MIN, FRL_OP_MAX};

// Against a batched 2 x 3 operand.
static const frl_shape broadcasts[] = {
    {FRL_F32, 2, 3, true},  {FRL_F32, 1, 3, true},  {FRL_F32, 2, 1, true},
    {FRL_F32, 2, 3, false}, {FRL_F32, 1, 1, false},
};

static frl_node unary(trial *t) {
    frl_op op = unary_ops[t->variety];
    frl_node x = trial_operand(t, 2, 3, true);
    return frl_unary(t->g, op, op == FRL_OP_SQRT || op == FRL_OP_LOG ? frl_shift(t->g, x, 2.5) : x);
}

static frl_node binary(trial *t) {
    frl_op op = binary_ops[t->variety % FRL_COUNT(binary_ops)];
    frl_shape shape = broadcasts[t->variety / FRL_COUNT(binary_ops)];
    frl_node x = trial_operand(t, 2, 3, true);
    frl_node y = trial_operand(t, shape.members, shape.cols, shape.batched);
    if (op == FRL_OP_DIV)
        y = frl_shift(t->g, y, 3);
    return frl_binary(t->g, op, x, y);
}

static frl_node selection(trial *t) {
    frl_node x = trial_operand(t, 2, 3, true);
    frl_node y = trial_operand(t, 1, 3, false);
    return frl_select(t->g, frl_at_most(t->g, x, y), frl_square(t->g, x), y);
}

// Long enough for several stretches of a pass, with values that live only inside it.
static frl_node chain(trial *t) {
    frl_graph *g = t->g;
    frl_node x = trial_operand(t, 2, t->variety ? 70 : 20, true);
    frl_node y = frl_tanh(g, frl_mul(g, x, frl_exp(g, frl_neg(g, frl_square(g, x)))));
    return frl_add(g, frl_mul(g, y, y), frl_clamp(g, x, frl_constant(g, -0.5), frl_constant(g, 0.5)));
}

static frl_node detached(trial *t) {
    frl_node x = trial_operand(t, 1, 3, true);
    frl_node y = frl_mul(t->g, x, frl_detach(t->g, x));
    frl_backward(t->g, frl_mean(t->g, y), (frl_params){{1}, 1});
    return y;
}

static frl_node reduction(trial *t) {
    frl_node x = trial_operand(t, 3, 5, t->variety < 6);
    frl_axis axis = t->variety % 2 ? FRL_MEMBERS : FRL_COLS;
    int kind = t->variety / 2 % 3;
    return (kind == 0 ? frl_sum : kind == 1 ? frl_largest : frl_smallest)(t->g, x, axis);
}

static frl_node argmax(trial *t) {
    return frl_argmax(t->g, trial_operand(t, 3, 5, true), t->variety ? FRL_MEMBERS : FRL_COLS);
}

static frl_node across_rows(trial *t) {
    frl_node x = trial_operand(t, 2, 19, true);
    if (t->variety == 0)
        return frl_sum_rows(t->g, x);
    return frl_mul(t->g, x, frl_mse(t->g, x, frl_mean(t->g, x))); // meetings that depend on each other
}

// The keys come from a table, so that finite differences see the same mask in each run.
static frl_node dropout(trial *t) {
    frl_node x = trial_operand(t, 2, 7, true);
    return frl_dropout(t->g, x, frl_rows(t->g, trial_table(t, FRL_I32, t->rows, 2)), 0.3);
}

static frl_node layer_norm(trial *t) {
    return frl_standardize_cols(t->g, trial_operand(t, 2, t->variety ? 11 : 3, true), 1e-2);
}

static frl_node sort(trial *t) {
    static const int sizes[][2] = {{1, 1}, {1, 2}, {3, 1}, {2, 4}, {3, 3}, {1, 17}, {2, 25}};
    return frl_sort(t->g, trial_operand(t, sizes[t->variety][0], sizes[t->variety][1], true));
}

static frl_node quantile_loss(trial *t) {
    frl_node targets = frl_scale(t->g, trial_data(t, t->variety ? 7 : 1), 2);
    return frl_quantile_loss(t->g, trial_operand(t, 2, t->variety ? 5 : 1, true), targets);
}

static frl_node drawn_members(trial *t) {
    frl_graph *g = t->g;
    frl_node x = trial_data(t, 21);
    frl_params ensemble = {trial_weights(t, 5, 7, 21), 2};
    trial_weights(t, 5, 1, 7);
    frl_params subset = {trial_weights(t, 2, 7, 21), 2};
    frl_state bias = trial_weights(t, 2, 1, 7);
    frl_draw_members(g, subset, ensemble);
    return frl_linear(g, x, subset.first, bias);
}

static frl_node slice(trial *t) {
    static const int windows[][2] = {{0, 2}, {2, 3}, {-2, 9}, {4, 1}, {7, 2}};
    return frl_slice(t->g, trial_operand(t, 2, 5, t->variety != 1), windows[t->variety][0],
                     windows[t->variety][1]);
}

static frl_node concat(trial *t) {
    frl_shape shape = broadcasts[t->variety];
    frl_node x = trial_operand(t, 2, 3, true);
    return frl_concat(t->g, trial_operand(t, shape.members, shape.cols, shape.batched), x);
}

static frl_node network(trial *t) {
    frl_graph *g = t->g;
    frl_op activation = activations[t->variety];
    frl_node data = trial_data(t, 3);
    frl_node x = frl_concat(g, data, trial_operand(t, 1, 2, true));
    x = frl_unary(g, activation, trial_layer(t, x, 2, 9));
    x = frl_unary(g, activation, trial_layer(t, x, 2, 6));
    return trial_layer(t, x, 2, 1);
}

// The same weights twice, and a product whose value is needed both before and after its activation.
static frl_node shared_layer(trial *t) {
    frl_graph *g = t->g;
    frl_node x = trial_data(t, 4);
    frl_state weights = trial_weights(t, 1, 4, 4);
    frl_state bias = trial_weights(t, 1, 1, 4);
    frl_node first = frl_linear(g, x, weights, bias);
    frl_node second = frl_linear(g, frl_tanh(g, first), weights, bias);
    return frl_add(g, frl_add(g, first, second), frl_read(g, bias));
}

// Of an ensemble of three, with a gradient for its input alone.
static frl_node first_member(trial *t) {
    frl_graph *g = t->g;
    frl_node x = trial_operand(t, 1, 5, true);
    for (int ins = 5, outs = 9; outs > 0; ins = outs, outs -= 4) {
        frl_state weights = trial_weights(t, 3, outs, ins);
        x = frl_tanh(g, frl_linear_first(g, x, weights, trial_weights(t, 3, 1, outs)));
    }
    frl_backward(g, frl_mean(g, x), (frl_params){{1}, 1});
    return x;
}

// Lanes past the last row hold 0 / 0 here, and no sum over rows may see them.
static frl_node spare_lanes(trial *t) {
    frl_node data = trial_data(t, 5);
    frl_node x = frl_mul(t->g, data, frl_div(t->g, data, data));
    return frl_square(t->g, trial_layer(t, x, 1, 3));
}

static frl_node noise(trial *t) {
    return (t->variety ? frl_normal : frl_uniform)(t->g, frl_random_keys(t->g), 37);
}

static frl_node gather(trial *t) {
    frl_graph *g = t->g;
    frl_state table = trial_table(t, t->variety == 3 ? FRL_U8 : FRL_F32, FRL_MAX(23, 2 * t->rows), 6);
    frl_node index = t->variety == 0   ? frl_random_index(g, (frl_ring[]){frl_ring_declare(g, 23)})
                     : t->variety == 1 ? frl_shuffled_index(g, 2 * t->rows)
                     : t->variety == 4 ? frl_rotated_index(g, 2 * t->rows)
                                       : frl_rows(g, trial_table(t, FRL_I32, t->rows, 1));
    return frl_gather(g, table, index, 1, 4);
}

static const int scan_strides[] = {1, 3, 4, 16, 23};

// Whole squares of every variant, with columns left over.
static frl_node wide_gather(trial *t) {
    frl_node index = frl_rows(t->g, trial_table(t, FRL_I32, t->rows, 1));
    return frl_gather(t->g, trial_table(t, FRL_F32, 23, 140), index, 3, t->variety ? 16 : 135);
}

static frl_node dealt(trial *t) {
    frl_ring ring = frl_ring_declare(t->g, 23);
    frl_ring_declare_passes(t->g, &ring, t->rows);
    return frl_gather(t->g, trial_table(t, FRL_F32, 23, 2), frl_dealt_index(t->g, &ring), 0, 2);
}

// Half of the new priorities are negative, and many rows are drawn twice.
static frl_node prioritized(trial *t) {
    frl_graph *g = t->g;
    frl_ring ring = frl_ring_declare(g, t->variety ? 5000 : 23);
    frl_ring_declare_priorities(g, &ring, t->rows);
    frl_node index = frl_prioritized_index(g, &ring);
    frl_node ratio = frl_priority_ratio(g, &ring, index);
    frl_set_priorities(g, &ring, frl_scale(g, trial_data(t, 1), 3));
    return frl_concat(g, ratio, frl_gather(g, trial_table(t, FRL_F32, ring.capacity, 1), index, 0, 1));
}

static frl_node trail(trial *t) {
    frl_graph *g = t->g;
    frl_state links = trial_table(t, FRL_I32, 23, 2);
    frl_state values = trial_table(t, FRL_F32, 23, 3);
    frl_node index = frl_rows(g, trial_table(t, FRL_I32, t->rows, 1));
    frl_node last = frl_gather(g, values, frl_trail_end(g, links, index, 2 + 5 * t->variety), 2, 1);
    return frl_concat(g, last, frl_trail(g, links, values, index, 2 + 5 * t->variety, 0.9));
}

// Each row reads what other slices' rows have written.
static frl_node scan(trial *t) {
    frl_state sums = trial_table(t, FRL_F32, t->rows, 1);
    frl_state decays = trial_table(t, FRL_F32, t->rows, 1);
    frl_scatter(t->g, sums, trial_data(t, 1));
    frl_scan_back(t->g, sums, decays, scan_strides[t->variety]);
    return frl_rows(t->g, sums);
}

static frl_node recur(trial *t, frl_recurrent_layer layer, frl_node x, frl_node initial, frl_node starts) {
    int gates = frl_cell_gates(layer.cell) * layer.width;
    frl_state weights = trial_weights(t, 1, gates, layer.width);
    return frl_recur(t->g, layer.cell, x, initial, starts, weights, trial_weights(t, 1, 1, gates));
}

// Two layers side by side, so that they share a meeting, and a third on top of them. A row is a start never,
// one time in seven, or always.
static frl_node recurrence(trial *t) {
    static const int widths[] = {1, 5, 3};
    static const double start_thresholds[] = {-2, -0.7, 2};
    frl_graph *g = t->g;
    frl_recurrent_layer layer = {t->variety % 2 ? FRL_GRU : FRL_LSTM, widths[t->variety / 2]};
    int gates = frl_cell_gates(layer.cell) * layer.width;
    frl_node starts = frl_at_most(g, trial_data(t, 1), frl_constant(g, start_thresholds[t->variety / 2]));
    frl_node initial = trial_data(t, frl_cell_states(layer.cell) * layer.width);

    frl_node both = {0};
    for (int i = 0; i < 2; i++) {
        frl_node trace = recur(t, layer, trial_operand(t, 1, gates, true), initial, starts);
        both = frl_join(g, both, frl_trace_parts(g, trace, FRL_TRACE_AFTER, 1));
    }
    frl_node top = recur(t, layer, trial_layer(t, both, 1, gates), initial, starts);
    return frl_trace_parts(g, top, FRL_TRACE_AFTER, 1);
}

// With and without clipping; with a Polyak update that can join the Adam step and with one that cannot.
static frl_node optimizer(trial *t) {
    frl_graph *g = t->g;
    frl_node x = trial_data(t, 21);
    frl_params params = {{g->state_count}, 2};
    frl_node y = trial_layer(t, x, 2, 7);
    frl_params means = frl_mirror(g, params, "mean", false);
    frl_params squares = frl_mirror(g, params, "square", false);
    frl_params targets = frl_mirror(g, params, "target", false);
    frl_backward(g, frl_mean(g, frl_square(g, y)), params);
    frl_node rate = frl_constant(g, 0.01);
    frl_emit(g, (frl_node_def){FRL_OP_ADAM, .inputs = {rate, frl_constant(g, 3)},
                               .states = {params.first, means.first, squares.first}, .count = params.count,
                               .values = {0.9, 0.999, 1e-5,
                                          t->variety % 3 == 0   ? 0
                                          : t->variety % 3 == 1 ? 0.1
                                                                : 100}});
    frl_node old_target =
        t->variety < 3 ? y : frl_linear(g, x, targets.first, frl_state_after(targets.first, 1));
    frl_polyak(g, targets, params, 0.25);
    return frl_add(g, old_target, frl_linear(g, x, params.first, frl_state_after(params.first, 1)));
}

// With and without clipping.
static frl_node rmsprop(trial *t) {
    frl_graph *g = t->g;
    frl_node x = trial_data(t, 21);
    frl_params params = {{g->state_count}, 2};
    frl_node y = trial_layer(t, x, 2, 7);
    frl_params squares = frl_mirror(g, params, "square", false);
    frl_backward(g, frl_mean(g, frl_square(g, y)), params);
    frl_emit(g, (frl_node_def){FRL_OP_RMSPROP, .inputs = {frl_constant(g, 0.1)},
                               .states = {params.first, squares.first}, .count = params.count,
                               .values = {[FRL_BETA2] = 0.7,
                                          [FRL_EPSILON] = 0.05,
                                          [FRL_INNER_EPSILON] = 0.02 * t->variety,
                                          [FRL_MAX_NORM] = 0.1 * t->variety}});
    return frl_linear(g, x, params.first, frl_state_after(params.first, 1));
}

// Runs of fewer than 40 rows stop, or those of more, on a sum over all slices. Effects on either side of the
// stop could be moved or fused across it, and the draws show that a stopped run counts.
static frl_node stop(trial *t) {
    frl_graph *g = t->g;
    frl_node x = frl_uniform(g, frl_random_keys(g), 3);
    frl_params params = {{g->state_count}, 2};
    frl_node y = trial_layer(t, x, 1, 4);
    frl_params means = frl_mirror(g, params, "mean", false);
    frl_params squares = frl_mirror(g, params, "square", false);
    frl_params targets = frl_mirror(g, params, "target", false);
    frl_backward(g, frl_mean(g, y), params);
    frl_emit(g, (frl_node_def){FRL_OP_ADAM, .inputs = {frl_constant(g, 0.01), frl_constant(g, 1)},
                               .states = {params.first, means.first, squares.first}, .count = params.count,
                               .values = {0.5, 0.9, 1e-5}});
    frl_node rows = frl_sum_rows(g, frl_at_most(g, frl_slice(g, x, 0, 1), frl_constant(g, 1)));
    frl_node few = frl_at_most(g, rows, frl_constant(g, 40));
    frl_store(g, trial_table(t, FRL_F32, 1, 1), few);
    frl_stop_if(g, t->variety ? few : frl_shift(g, few, -1));
    frl_polyak(g, targets, params, 0.25);
    return x;
}

#define CASE(build, varieties, differentiable) \
    { #build, build, varieties, differentiable }

static const op_case cases[] = {
    CASE(unary, FRL_COUNT(unary_ops), true),
    CASE(binary, FRL_COUNT(binary_ops) * FRL_COUNT(broadcasts), true),
    CASE(selection, 1, true),
    CASE(chain, 2, true),
    CASE(detached, 1, false),
    CASE(reduction, 12, true),
    CASE(argmax, 2, false),
    CASE(across_rows, 2, true),
    CASE(dropout, 1, true),
    CASE(layer_norm, 2, true),
    CASE(sort, 7, false),
    CASE(quantile_loss, 2, true),
    CASE(drawn_members, 1, false),
    CASE(slice, 5, true),
    CASE(concat, FRL_COUNT(broadcasts), true),
    CASE(network, FRL_COUNT(activations), true),
    CASE(shared_layer, 1, true),
    CASE(first_member, 1, false),
    CASE(spare_lanes, 1, true),
    CASE(pixels, PIXELS_VARIETIES, false),
    CASE(convolution, CONVOLUTION_VARIETIES, true),
    CASE(shared_filters, 1, true),
    CASE(noise, 2, false),
    CASE(gather, 5, false),
    CASE(wide_gather, 2, false),
    CASE(dealt, 1, false),
    CASE(prioritized, 2, false),
    CASE(trail, 2, false),
    CASE(scan, FRL_COUNT(scan_strides), false),
    CASE(recurrence, 6, true),
    CASE(optimizer, 6, false),
    CASE(rmsprop, 2, false),
    CASE(stop, 2, false),
};

const op_case *op_case_at(int index) {
    return (size_t)index < FRL_COUNT(cases) ? &cases[index] : NULL;
}
