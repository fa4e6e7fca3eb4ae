#include "core/nn/norms.h"

static const double layer_norm_epsilon = 1e-5;

// How far renormalisation may stretch a batch, and shift it in standard deviations.
static const double greatest_ratio = 3;
static const double greatest_offset = 5;

// The root of a dead unit's variance would have no finite gradient.
static const double least_variance = 1e-20;

static frl_state_def row_of(int members, int cols, double initial) {
    return (frl_state_def){.members = members, .cols = cols, .weights = true, .fill.scale = initial};
}

static frl_node read_after(frl_graph *g, frl_state first, int offset) {
    return frl_read(g, frl_state_after(first, offset));
}

void frl_norm_declare(frl_graph *g, const char *name, int layer, int members, int cols) {
    frl_add_state(g, row_of(members, cols, 1), "%s.norm.%d.weight", name, layer);
    frl_add_state(g, row_of(members, cols, 0), "%s.norm.%d.bias", name, layer);
}

frl_node frl_layer_norm(frl_graph *g, frl_state affine, frl_node x) {
    frl_node scale = read_after(g, affine, 0);
    frl_node bias = read_after(g, affine, 1);
    return frl_add(g, frl_mul(g, frl_standardize_cols(g, x, layer_norm_epsilon), scale), bias);
}

void frl_renorm_declare(frl_graph *g, const char *name, int layer, int members, int cols) {
    frl_add_state(g, row_of(members, cols, 0), "%s.norm.%d.running_mean", name, layer);
    frl_add_state(g, row_of(members, cols, 1), "%s.norm.%d.running_var", name, layer);
    frl_add_state(g, (frl_state_def){.cols = 1}, "%s.norm.%d.batches", name, layer);
}

static frl_node std_of(frl_graph *g, frl_renorm norm, frl_node variance) {
    return frl_sqrt(g, frl_shift(g, variance, norm.settings.epsilon));
}

static frl_node gain_for(frl_graph *g, frl_renorm norm, frl_node variance) {
    frl_node scale = read_after(g, norm.affine, 0);
    return frl_div(g, scale, std_of(g, norm, variance));
}

frl_node frl_renorm_apply(frl_graph *g, frl_renorm norm, frl_node x) {
    frl_node gain = gain_for(g, norm, read_after(g, norm.statistics, FRL_RUNNING_VARIANCE));
    frl_node bias = read_after(g, norm.affine, 1);
    frl_node centred = frl_sub(g, x, read_after(g, norm.statistics, FRL_RUNNING_MEAN));
    return frl_add(g, frl_mul(g, centred, gain), bias);
}

// A correction passes no gradient, and is `neutral` during the warm-up.
static frl_node correction(frl_graph *g, frl_node x, double low, double high, frl_node warming,
                           double neutral) {
    frl_node floor = frl_constant(g, low);
    frl_node clamped = frl_clamp(g, frl_detach(g, x), floor, frl_constant(g, high));
    return frl_select(g, warming, frl_constant(g, neutral), clamped);
}

static void move_towards(frl_graph *g, frl_renorm norm, int which, frl_node running, frl_node fresh) {
    frl_node step = frl_scale(g, frl_sub(g, fresh, running), norm.settings.momentum);
    frl_store(g, frl_state_after(norm.statistics, which), frl_add(g, running, step));
}

void frl_renorm_train(frl_graph *g, frl_renorm norm, frl_node *parts, int count) {
    frl_node rows = frl_scale(g, frl_row_count(g), count);
    frl_node sum = parts[0];
    for (int i = 1; i < count; i++)
        sum = frl_add(g, sum, parts[i]);
    frl_node mean = frl_div(g, frl_sum_rows(g, sum), rows);
    for (int i = 0; i < count; i++) {
        parts[i] = frl_sub(g, parts[i], mean);
        sum = i ? frl_add(g, sum, frl_square(g, parts[i])) : frl_square(g, parts[i]);
    }
    frl_node freedom = frl_shift(g, rows, -1);
    frl_node variance = frl_div(g, frl_sum_rows(g, sum), freedom);

    // The ratio r and the offset d carry the batch's statistics over to the running ones.
    frl_node running_mean = read_after(g, norm.statistics, FRL_RUNNING_MEAN);
    frl_node running_variance = read_after(g, norm.statistics, FRL_RUNNING_VARIANCE);
    frl_node batches = read_after(g, norm.statistics, FRL_BATCHES_SEEN);
    frl_node warming = frl_at_most(g, batches, frl_constant(g, norm.settings.warmup_steps));
    frl_node running_std = std_of(g, norm, running_variance);
    frl_node r = correction(g, frl_div(g, std_of(g, norm, variance), running_std), 1 / greatest_ratio,
                            greatest_ratio, warming, 1);
    frl_node d = correction(g, frl_div(g, frl_sub(g, mean, running_mean), running_std), -greatest_offset,
                            greatest_offset, warming, 0);

    frl_node corrected_variance = frl_div(g, variance, frl_square(g, r));
    frl_node gain = gain_for(g, norm, corrected_variance);
    frl_node shift =
        frl_mul(g, d, frl_sqrt(g, frl_max(g, corrected_variance, frl_constant(g, least_variance))));
    frl_node bias = read_after(g, norm.affine, 1);
    bias = frl_add(g, bias, frl_mul(g, shift, gain));
    for (int i = 0; i < count; i++)
        parts[i] = frl_add(g, frl_mul(g, parts[i], gain), bias);

    move_towards(g, norm, FRL_RUNNING_MEAN, running_mean, mean);
    move_towards(g, norm, FRL_RUNNING_VARIANCE, running_variance, variance);
    frl_store(g, frl_state_after(norm.statistics, FRL_BATCHES_SEEN), frl_shift(g, batches, 1));
}
