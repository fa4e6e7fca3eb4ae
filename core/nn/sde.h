// Generalised state-dependent exploration (Raffin et al., 2021). The noise on an action is a random matrix
// times the actor's last hidden layer, its features. While the matrix is held, like states get like noise.
#pragma once

#include "core/job/settings.h"
#include "core/nn/distributions.h"

typedef struct {
    // "log_std": of each matrix element, the features of one action dimension after another. Without
    // full_std, the dimensions share one set. None if gSDE is off.
    frl_state log_std;
    bool use_expln;
} frl_sde;

frl_sde frl_sde_create(frl_graph *g, const frl_settings *settings, int actor_inputs, int actions,
                       bool full_std);

// The action's distribution over all matrices.
frl_distribution frl_sde_gaussian(frl_graph *g, frl_sde sde, frl_node mean, frl_node features);

// Its draw under the matrix that each row's keys pick.
frl_sample frl_sde_draw(frl_graph *g, frl_sde sde, frl_distribution gaussian, frl_node features,
                        frl_node keys);
