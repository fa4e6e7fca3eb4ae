#include "core/nn/distributions.h"

static const double log_root_two_pi = 0.91893853320467274;

// Stable-Baselines3's guard for the logarithm of a saturated tanh's slope.
static const double squash_epsilon = 1e-6;

frl_distribution frl_categorical(frl_graph *g, frl_node logits) {
    frl_node shifted = frl_sub(g, logits, frl_detach(g, frl_largest(g, logits, FRL_COLS)));
    frl_node log_total = frl_log(g, frl_sum(g, frl_exp(g, shifted), FRL_COLS));
    return (frl_distribution){.log_probs = frl_sub(g, shifted, log_total)};
}

frl_distribution frl_gaussian(frl_node mean, frl_node log_std) {
    return (frl_distribution){.mean = mean, .log_std = log_std};
}

// The log density at a point that lies `z` standard deviations from the mean.
static frl_node gaussian_log_density(frl_graph *g, frl_distribution d, frl_node z) {
    frl_node log_scale = frl_shift(g, d.log_std, log_root_two_pi);
    return frl_sub(g, frl_scale(g, frl_square(g, z), -0.5), log_scale);
}

static frl_node standard_noise(frl_graph *g, frl_distribution d, frl_node keys) {
    return frl_normal(g, keys, frl_shape_of(g, d.mean).cols);
}

static frl_node gaussian_at(frl_graph *g, frl_distribution d, frl_node z) {
    return frl_add(g, d.mean, frl_mul(g, frl_exp(g, d.log_std), z));
}

frl_node frl_greedy(frl_graph *g, frl_node values) {
    frl_node zero_or_nan = frl_sum(g, frl_detach(g, frl_sub(g, values, values)), FRL_COLS);
    return frl_add(g, frl_argmax(g, values, FRL_COLS), zero_or_nan);
}

frl_node frl_mode(frl_graph *g, frl_distribution d) {
    return d.log_probs.id ? frl_greedy(g, d.log_probs) : d.mean;
}

// Gumbel's trick: the largest of log p + noise is a draw from p.
static frl_node draw_category(frl_graph *g, frl_distribution d, frl_node keys) {
    frl_node uniform = frl_uniform(g, keys, frl_shape_of(g, d.log_probs).cols);
    return frl_argmax(g, frl_sub(g, d.log_probs, frl_log(g, frl_neg(g, frl_log(g, uniform)))), FRL_COLS);
}

// The log-probability comes from the action as stored, so that the learner's first ratio is exactly 1.
frl_sample frl_draw(frl_graph *g, frl_distribution d, frl_node keys) {
    frl_node action =
        d.log_probs.id ? draw_category(g, d, keys) : gaussian_at(g, d, standard_noise(g, d, keys));
    return (frl_sample){action, frl_log_prob(g, d, frl_detach(g, action))};
}

frl_node frl_log_prob(frl_graph *g, frl_distribution d, frl_node action) {
    if (d.log_probs.id) {
        frl_node chosen = frl_one_hot(g, action, FRL_COLS, frl_shape_of(g, d.log_probs).cols);
        return frl_sum(g, frl_select(g, chosen, d.log_probs, frl_constant(g, 0)), FRL_COLS);
    }
    frl_node precision = frl_exp(g, frl_neg(g, d.log_std));
    frl_node z = frl_mul(g, frl_sub(g, action, d.mean), precision);
    return frl_sum(g, gaussian_log_density(g, d, z), FRL_COLS);
}

frl_node frl_entropy(frl_graph *g, frl_distribution d) {
    if (d.log_probs.id)
        return frl_neg(g, frl_sum(g, frl_mul(g, frl_exp(g, d.log_probs), d.log_probs), FRL_COLS));
    return frl_sum(g, frl_shift(g, d.log_std, 0.5 + log_root_two_pi), FRL_COLS);
}

// 1 - tanh(u)^2, in a form that keeps its digits where the tanh rounds to 1.
static frl_node tanh_slope(frl_graph *g, frl_node u) {
    frl_node decay = frl_exp(g, frl_scale(g, frl_max(g, u, frl_neg(g, u)), -2));
    return frl_scale(g, frl_div(g, decay, frl_square(g, frl_shift(g, decay, 1))), 4);
}

frl_sample frl_draw_squashed(frl_graph *g, frl_distribution gaussian, frl_node keys) {
    frl_node z = standard_noise(g, gaussian, keys);
    frl_node u = gaussian_at(g, gaussian, z);
    frl_node log_slope = frl_log(g, frl_shift(g, tanh_slope(g, u), squash_epsilon));
    frl_node log_prob = frl_sum(g, frl_sub(g, gaussian_log_density(g, gaussian, z), log_slope), FRL_COLS);
    return (frl_sample){frl_tanh(g, u), log_prob};
}
