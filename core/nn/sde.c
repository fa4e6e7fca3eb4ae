#include "core/nn/sde.h"

#include "core/nn/mlp.h"

// Stable-Baselines3's guard against a variance, or a logarithm's argument, of zero.
static const double epsilon = 1e-6;

frl_sde frl_sde_create(frl_graph *g, const frl_settings *settings, int actor_inputs, int actions,
                       bool full_std) {
    const frl_layers *hidden = &settings->net_arch.actor;
    int features = hidden->count ? hidden->widths[hidden->count - 1] : actor_inputs;
    if (actions > FRL_MAX_SDE_ACTION_SIZE || features > FRL_MAX_SDE_MATRIX / actions)
        frl_graph_fail(
            g,
            "use_sde needs a noise matrix of %d features x %d action dimensions, and the limits are %d "
            "dimensions and %d elements; turn it off, or narrow the actor's last hidden layer",
            features, actions, FRL_MAX_SDE_ACTION_SIZE, FRL_MAX_SDE_MATRIX);
    int cols = full_std ? features * actions : features;
    return (frl_sde){frl_parameter(g, "log_std", cols, settings->log_std_init).first,
                     settings->sde.use_expln};
}

// `expln` is the exponential up to 0, and grows only as a logarithm from there.
static frl_node element_std(frl_graph *g, frl_sde sde) {
    frl_node x = frl_read(g, sde.log_std);
    if (!sde.use_expln)
        return frl_exp(g, x);
    frl_node zero = frl_constant(g, 0);
    frl_node below = frl_exp(g, frl_min(g, x, zero));
    frl_node above = frl_shift(g, frl_log(g, frl_shift(g, frl_max(g, x, zero), 1 + epsilon)), 1);
    return frl_select(g, frl_at_most(g, x, zero), below, above);
}

// The dot product of x with each of the vectors that lie end to end in `matrix`. By halves, so that the
// gradient copies an element only a logarithmic number of times.
// NOLINTNEXTLINE(misc-no-recursion)
static frl_node dot_each(frl_graph *g, frl_node x, frl_node matrix) {
    int width = frl_shape_of(g, x).cols;
    int cols = frl_shape_of(g, matrix).cols;
    if (g->error.code != FRL_OK || cols == width)
        return frl_sum(g, frl_mul(g, x, matrix), FRL_COLS);
    int cut = cols / width / 2 * width;
    frl_node left = dot_each(g, x, frl_slice(g, matrix, 0, cut));
    return frl_concat(g, left, dot_each(g, x, frl_slice(g, matrix, cut, cols - cut)));
}

frl_distribution frl_sde_gaussian(frl_graph *g, frl_sde sde, frl_node mean, frl_node features) {
    frl_node element_variance = frl_square(g, element_std(g, sde));
    frl_node variance = dot_each(g, frl_square(g, features), element_variance);
    frl_node log_std = frl_scale(g, frl_log(g, frl_shift(g, variance, epsilon)), 0.5);
    return frl_gaussian(mean, frl_broadcast(g, log_std, frl_shape_of(g, mean)));
}

frl_sample frl_sde_draw(frl_graph *g, frl_sde sde, frl_distribution gaussian, frl_node features,
                        frl_node keys) {
    int width = frl_shape_of(g, features).cols;
    frl_node matrix = frl_normal(g, keys, width * frl_shape_of(g, gaussian.mean).cols);
    frl_node std = element_std(g, sde);
    frl_node noise = frl_shape_of(g, std).cols == width ? dot_each(g, frl_mul(g, features, std), matrix)
                                                        : dot_each(g, features, frl_mul(g, matrix, std));
    return frl_draw_with_noise(g, gaussian, noise);
}
