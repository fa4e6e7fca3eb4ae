#include "core/replay/sampler.h"

#include "core/graph/build.h"

#include <float.h>

frl_sampler frl_sampler_declare(frl_graph *g, const frl_settings *settings, int capacity) {
    frl_sampler sampler = {settings->replay_sampler, settings->prioritized_replay_alpha,
                           settings->prioritized_replay_beta0, settings->prioritized_replay_eps,
                           frl_ring_declare(g, capacity)};
    if (sampler.kind == FRL_WITHOUT_REPLACEMENT)
        frl_ring_declare_passes(g, &sampler.ring, settings->batch_size);
    if (sampler.kind == FRL_PRIORITIZED)
        frl_ring_declare_priorities(g, &sampler.ring, settings->batch_size);
    return sampler;
}

frl_node frl_sampler_draw(frl_graph *g, const frl_sampler *sampler) {
    switch (sampler->kind) {
    case FRL_WITHOUT_REPLACEMENT: return frl_dealt_index(g, &sampler->ring);
    case FRL_PRIORITIZED: return frl_prioritized_index(g, &sampler->ring);
    default: return frl_random_index(g, &sampler->ring);
    }
}

// Schaul et al., 2016: w = (N P)^-beta over the largest w, which is (smallest priority / priority)^beta.
frl_node frl_sampler_weights(frl_graph *g, const frl_sampler *sampler, frl_node index, frl_state remaining) {
    if (sampler->kind != FRL_PRIORITIZED)
        return (frl_node){0};
    frl_node beta = frl_shift(g, frl_scale(g, frl_read(g, remaining), sampler->beta0 - 1), 1);
    frl_node log_ratio = frl_log(g, frl_priority_ratio(g, &sampler->ring, index));
    return frl_exp(g, frl_mul(g, log_ratio, beta));
}

// (|error| + eps)^alpha. An error that is not finite gives a priority that is not, and the tree drops it.
void frl_sampler_prioritize(frl_graph *g, const frl_sampler *sampler, frl_node td_error) {
    if (sampler->kind != FRL_PRIORITIZED)
        return;
    frl_shape shape = frl_shape_of(g, td_error);
    frl_node magnitudes = frl_max(g, td_error, frl_neg(g, td_error));
    frl_node total = frl_sum(g, frl_sum(g, magnitudes, FRL_COLS), FRL_MEMBERS);
    frl_node mean = frl_scale(g, total, 1.0 / FRL_MAX(1, shape.members * shape.cols));
    frl_node logarithm = frl_log(g, frl_shift(g, mean, FRL_MAX(sampler->eps, FLT_MIN)));
    frl_set_priorities(g, &sampler->ring, frl_exp(g, frl_scale(g, logarithm, sampler->alpha)));
}
