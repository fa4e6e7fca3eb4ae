// Action distributions, one per row.
#pragma once

#include "core/graph/build.h"

// Categorical if it has log_probs, else a Gaussian with independent dimensions.
typedef struct {
    frl_node log_probs;
    frl_node mean, log_std;
} frl_distribution;

typedef struct {
    frl_node action; // of a categorical distribution, its index
    frl_node log_prob;
} frl_sample;

frl_distribution frl_categorical(frl_graph *g, frl_node logits);
frl_distribution frl_gaussian(frl_node mean, frl_node log_std);

// The column of the largest value. Unlike frl_argmax it is NaN if any value is not finite, so that a diverged
// network cannot pass for one that prefers some action.
frl_node frl_greedy(frl_graph *g, frl_node values);

frl_node frl_mode(frl_graph *g, frl_distribution d);
frl_sample frl_draw(frl_graph *g, frl_distribution d, frl_node keys);
frl_node frl_log_prob(frl_graph *g, frl_distribution d, frl_node action);
frl_node frl_entropy(frl_graph *g, frl_distribution d);

// The tanh of a Gaussian draw, differentiable in the Gaussian's parameters.
frl_sample frl_draw_squashed(frl_graph *g, frl_distribution gaussian, frl_node keys);
