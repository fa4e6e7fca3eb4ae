#include "core/nn/distributions.h"

#include <float.h>

static const double log_root_two_pi = 0.91893853320467274;

// Stable-Baselines3's guard for the logarithm of a saturated tanh's slope.
static const double squash_epsilon = 1e-6;

// Choices

// What to do with one dimension's columns, given how many choices it has.
typedef struct {
    frl_node (*apply)(frl_graph *g, frl_node x, int choices);
    bool takes_indices; // one column per dimension, instead of one per choice
} dimension_op;

static int choices_in(const frl_action_space *space, int first, int dimensions) {
    int sum = 0;
    for (int i = first; i < first + dimensions; i++)
        sum += frl_choices_of(space, i).count;
    return sum;
}

// By halves, so that a column is copied only a logarithmic number of times, here and in the gradient.
// NOLINTNEXTLINE(misc-no-recursion)
static frl_node map_dimensions(frl_graph *g, dimension_op op, frl_node x, const frl_action_space *space,
                               int first, int dimensions) {
    if (dimensions == 1)
        return op.apply(g, x, frl_choices_of(space, first).count);
    int half = dimensions / 2;
    int cut = op.takes_indices ? half : choices_in(space, first, half);
    frl_node left = map_dimensions(g, op, frl_slice(g, x, 0, cut), space, first, half);
    frl_node rest = frl_slice(g, x, cut, frl_shape_of(g, x).cols - cut);
    return frl_concat(g, left, map_dimensions(g, op, rest, space, first + half, dimensions - half));
}

static frl_node per_dimension(frl_graph *g, dimension_op op, frl_node x, const frl_action_space *space) {
    return map_dimensions(g, op, x, space, 0, space->size);
}

static frl_node log_softmax(frl_graph *g, frl_node logits, int choices) {
    (void)choices;
    frl_node shifted = frl_sub(g, logits, frl_detach(g, frl_largest(g, logits, FRL_COLS)));
    return frl_sub(g, shifted, frl_log(g, frl_sum(g, frl_exp(g, shifted), FRL_COLS)));
}

static frl_node best_choice(frl_graph *g, frl_node scores, int choices) {
    (void)choices;
    return frl_argmax(g, scores, FRL_COLS);
}

static frl_node mark_choice(frl_graph *g, frl_node index, int choices) {
    return frl_one_hot(g, index, FRL_COLS, choices);
}

static frl_node best_choices(frl_graph *g, frl_node scores, const frl_action_space *space) {
    return per_dimension(g, (dimension_op){.apply = best_choice}, scores, space);
}

frl_node frl_only_allowed(frl_graph *g, frl_node scores, frl_node mask) {
    return mask.id ? frl_select(g, mask, scores, frl_constant(g, -FLT_MAX)) : scores;
}

static frl_distribution categorical(frl_graph *g, frl_node logits, const frl_action_space *space,
                                    frl_node mask) {
    frl_node allowed = frl_only_allowed(g, logits, mask);
    frl_node log_probs = per_dimension(g, (dimension_op){.apply = log_softmax}, allowed, space);
    return (frl_distribution){FRL_CATEGORICAL, log_probs, .space = space, .mask = mask};
}

// A softmax of (logit, 0). The usual form with |logit| has the wrong gradient at exactly 0.
static frl_distribution bernoulli(frl_graph *g, frl_node logits) {
    frl_node off = frl_neg(g, frl_detach(g, frl_max(g, logits, frl_constant(g, 0))));
    frl_node on = frl_add(g, logits, off);
    frl_node on_weight = frl_exp(g, on);
    frl_node log_total = frl_log(g, frl_add(g, on_weight, frl_exp(g, off)));
    frl_node log_probs = frl_sub(g, on, log_total);
    return (frl_distribution){FRL_BERNOULLI, log_probs, .log_complements = frl_sub(g, off, log_total)};
}

static bool is_bernoulli(const frl_action_space *space, bool masked) {
    return space->kind == FRL_ACTION_MULTI_BINARY && !masked;
}

int frl_logit_count(const frl_action_space *space, bool masked) {
    return is_bernoulli(space, masked) ? space->size : frl_choice_total(space);
}

frl_distribution frl_over_choices(frl_graph *g, const frl_action_space *space, frl_node logits,
                                  frl_node mask) {
    return is_bernoulli(space, mask.id) ? bernoulli(g, logits) : categorical(g, logits, space, mask);
}

static frl_node nan_unless_finite(frl_graph *g, frl_node choices, frl_node values) {
    return frl_add(g, choices, frl_sum(g, frl_detach(g, frl_sub(g, values, values)), FRL_COLS));
}

frl_node frl_greedy(frl_graph *g, frl_node values, frl_node mask) {
    return nan_unless_finite(g, frl_argmax(g, frl_only_allowed(g, values, mask), FRL_COLS), values);
}

// Gumbel's trick: the largest of log p + noise is a draw from p.
static frl_node draw_choices(frl_graph *g, frl_distribution d, frl_node keys) {
    frl_node log_uniform = frl_log(g, frl_uniform(g, keys, frl_shape_of(g, d.log_probs).cols));
    if (d.family == FRL_BERNOULLI)
        return frl_at_most(g, log_uniform, d.log_probs);
    frl_node drawn = best_choices(g, frl_sub(g, d.log_probs, frl_log(g, frl_neg(g, log_uniform))), d.space);
    // Logits that have overflowed would lose to a forbidden choice.
    return d.mask.id ? nan_unless_finite(g, drawn, d.log_probs) : drawn;
}

static frl_node choices_log_prob(frl_graph *g, frl_distribution d, frl_node action) {
    if (d.family == FRL_BERNOULLI)
        return frl_sum(g, frl_select(g, action, d.log_probs, d.log_complements), FRL_COLS);
    dimension_op mark = {mark_choice, .takes_indices = true};
    frl_node chosen = per_dimension(g, mark, action, d.space);
    return frl_sum(g, frl_select(g, chosen, d.log_probs, frl_constant(g, 0)), FRL_COLS);
}

static frl_node p_log_p(frl_graph *g, frl_node log_p) {
    return frl_mul(g, frl_exp(g, log_p), log_p);
}

// Gaussians

frl_distribution frl_gaussian(frl_node mean, frl_node log_std) {
    return (frl_distribution){FRL_GAUSSIAN, .mean = mean, .log_std = log_std};
}

// The log density at a point that lies `z` standard deviations from the mean.
static frl_node gaussian_log_density(frl_graph *g, frl_distribution d, frl_node z) {
    frl_node log_scale = frl_shift(g, d.log_std, log_root_two_pi);
    return frl_sub(g, frl_scale(g, frl_square(g, z), -0.5), log_scale);
}

static frl_node standard_noise(frl_graph *g, frl_distribution d, frl_node keys) {
    return frl_normal(g, keys, frl_shape_of(g, d.mean).cols);
}

static frl_node gaussian_log_densities(frl_graph *g, frl_distribution d, frl_node u) {
    frl_node precision = frl_exp(g, frl_neg(g, d.log_std));
    return gaussian_log_density(g, d, frl_mul(g, frl_sub(g, u, d.mean), precision));
}

// An action of exactly 1 or -1 counts as the nearest one that has an inverse.
static frl_node squashed_log_densities(frl_graph *g, frl_distribution d, frl_node action) {
    frl_node most = frl_constant(g, 1 - FLT_EPSILON);
    frl_node inside = frl_clamp(g, action, frl_neg(g, most), most);
    frl_node above = frl_shift(g, inside, 1);
    frl_node below = frl_shift(g, frl_neg(g, inside), 1);
    frl_node u = frl_scale(g, frl_log(g, frl_div(g, above, below)), 0.5);
    frl_node log_slope = frl_log(g, frl_shift(g, frl_mul(g, above, below), squash_epsilon));
    return frl_sub(g, gaussian_log_densities(g, d, u), log_slope);
}

// 1 - tanh(u)^2, in a form that keeps its digits where the tanh rounds to 1.
static frl_node tanh_slope(frl_graph *g, frl_node u) {
    frl_node decay = frl_exp(g, frl_scale(g, frl_max(g, u, frl_neg(g, u)), -2));
    return frl_scale(g, frl_div(g, decay, frl_square(g, frl_shift(g, decay, 1))), 4);
}

frl_sample frl_draw_squashed(frl_graph *g, frl_distribution gaussian, frl_node keys) {
    frl_node z = standard_noise(g, gaussian, keys);
    frl_node u = frl_add(g, gaussian.mean, frl_mul(g, frl_exp(g, gaussian.log_std), z));
    frl_node log_slope = frl_log(g, frl_shift(g, tanh_slope(g, u), squash_epsilon));
    frl_node log_prob = frl_sum(g, frl_sub(g, gaussian_log_density(g, gaussian, z), log_slope), FRL_COLS);
    return (frl_sample){frl_tanh(g, u), log_prob};
}

// Any family

frl_node frl_mode(frl_graph *g, frl_distribution d) {
    if (d.family == FRL_GAUSSIAN)
        return d.squashed ? frl_tanh(g, d.mean) : d.mean;
    frl_node choices = d.family == FRL_CATEGORICAL
                           ? best_choices(g, d.log_probs, d.space)
                           : frl_shift(g, frl_neg(g, frl_at_most(g, d.log_probs, d.log_complements)), 1);
    return nan_unless_finite(g, choices, d.log_probs);
}

// The log-probability comes from the action as stored, so that the learner's first ratio is exactly 1.
static frl_sample with_log_prob(frl_graph *g, frl_distribution d, frl_node action) {
    return (frl_sample){action, frl_log_prob(g, d, frl_detach(g, action))};
}

frl_sample frl_draw_with_noise(frl_graph *g, frl_distribution gaussian, frl_node noise) {
    frl_node u = frl_add(g, gaussian.mean, noise);
    return with_log_prob(g, gaussian, gaussian.squashed ? frl_tanh(g, u) : u);
}

frl_sample frl_draw(frl_graph *g, frl_distribution d, frl_node keys) {
    if (d.family != FRL_GAUSSIAN)
        return with_log_prob(g, d, draw_choices(g, d, keys));
    frl_node z = standard_noise(g, d, keys);
    return frl_draw_with_noise(g, d, frl_mul(g, frl_exp(g, d.log_std), z));
}

frl_node frl_log_prob(frl_graph *g, frl_distribution d, frl_node action) {
    if (d.family != FRL_GAUSSIAN)
        return choices_log_prob(g, d, action);
    return frl_sum(g,
                   d.squashed ? squashed_log_densities(g, d, action) : gaussian_log_densities(g, d, action),
                   FRL_COLS);
}

frl_node frl_entropy(frl_graph *g, frl_distribution d) {
    if (d.squashed)
        frl_graph_fail(g, "a squashed Gaussian's entropy has no closed form");
    if (d.family == FRL_GAUSSIAN)
        return frl_sum(g, frl_shift(g, d.log_std, 0.5 + log_root_two_pi), FRL_COLS);
    frl_node terms = p_log_p(g, d.log_probs);
    if (d.family == FRL_BERNOULLI)
        terms = frl_add(g, terms, p_log_p(g, d.log_complements));
    if (d.mask.id)
        terms = frl_select(g, d.mask, terms, frl_constant(g, 0));
    return frl_neg(g, frl_sum(g, terms, FRL_COLS));
}

frl_node frl_draw_uniformly(frl_graph *g, const frl_action_space *space, frl_node keys, frl_node mask) {
    if (space->kind == FRL_ACTION_BOX)
        return frl_shift(g, frl_scale(g, frl_uniform(g, keys, space->size), 2), -1);
    frl_node uniform = frl_uniform(g, keys, frl_logit_count(space, mask.id));
    return is_bernoulli(space, mask.id) ? frl_at_most(g, uniform, frl_constant(g, 0.5))
                                        : best_choices(g, frl_only_allowed(g, uniform, mask), space);
}
