// Adam, as PyTorch has it, with betas 0.9 and 0.999.
#pragma once

#include "core/graph/build.h"

typedef struct {
    frl_params params, means, squares;
    frl_state steps;
    double epsilon;
    double max_grad_norm; // over all the parameters together; 0 for no clipping
} frl_adam;

frl_adam frl_adam_create(frl_graph *g, frl_params params, double epsilon, double max_grad_norm);

// One step down the loss's gradient. Later ops see the new weights.
void frl_minimize(frl_graph *g, frl_adam adam, frl_node loss, frl_node learning_rate);
