// Action distributions, one per row. The dimensions of an action are independent.
#pragma once

#include "core/env/spaces.h"
#include "core/graph/build.h"

typedef enum { FRL_GAUSSIAN, FRL_CATEGORICAL, FRL_BERNOULLI } frl_family;

typedef struct {
    frl_family family;

    // Categorical: of each choice, dimension after dimension. Bernoulli: of a 1, and of a 0.
    frl_node log_probs, log_complements;
    const frl_action_space *space; // only if categorical
    frl_node mask;                 // optional

    frl_node mean, log_std;
    bool squashed; // the action is the tanh of the Gaussian's draw
} frl_distribution;

typedef struct {
    frl_node action; // of a categorical distribution, an index from 0 per dimension
    frl_node log_prob;
} frl_sample;

frl_distribution frl_gaussian(frl_node mean, frl_node log_std);

// Over any space but a box, which must outlive the distribution. A mask, if there is one, is 0 for each
// choice that has no chance. With one, a binary dimension has a logit for each of its two choices.
int frl_logit_count(const frl_action_space *space, bool masked);
frl_distribution frl_over_choices(frl_graph *g, const frl_action_space *space, frl_node logits,
                                  frl_node mask);

// The scores, with the lowest finite number for each choice that the mask forbids. As they are without a
// mask.
frl_node frl_only_allowed(frl_graph *g, frl_node scores, frl_node mask);

// The column of the largest allowed value. Unlike frl_argmax it is NaN if any value is not finite, so that a
// diverged network cannot pass for one that prefers some action. The same holds for frl_mode.
frl_node frl_greedy(frl_graph *g, frl_node values, frl_node mask);

frl_node frl_mode(frl_graph *g, frl_distribution d);
frl_sample frl_draw(frl_graph *g, frl_distribution d, frl_node keys);
frl_node frl_log_prob(frl_graph *g, frl_distribution d, frl_node action);
frl_node frl_entropy(frl_graph *g, frl_distribution d); // none has a closed form once squashed

// A Gaussian's draw, given how far it lies from the mean.
frl_sample frl_draw_with_noise(frl_graph *g, frl_distribution gaussian, frl_node noise);

// The tanh of a Gaussian draw, differentiable in the Gaussian's parameters.
frl_sample frl_draw_squashed(frl_graph *g, frl_distribution gaussian, frl_node keys);

// Any action of the space that the optional mask allows, with equal chances. A box counts as [-1, 1].
frl_node frl_draw_uniformly(frl_graph *g, const frl_action_space *space, frl_node keys, frl_node mask);
