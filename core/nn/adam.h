// Adam, and RMSprop, which is Adam without the first moment and the bias corrections. Both are as PyTorch has
// them.
#pragma once

#include "core/graph/build.h"

typedef struct {
    frl_params params, means, squares; // RMSprop has no means
    frl_state steps;
    double beta1, beta2;           // may be changed before frl_minimize; beta2 is RMSprop's alpha
    double epsilon, inner_epsilon; // the second is added under the root, by RMSprop alone
    double max_grad_norm;          // over all the parameters together; 0 for no clipping
} frl_adam;

frl_adam frl_adam_create(frl_graph *g, frl_params params, double epsilon,
                         double max_grad_norm); // betas 0.9, 0.999
frl_adam frl_rmsprop_create(frl_graph *g, frl_params params, double epsilon,
                            double max_grad_norm); // alpha 0.99
// As TensorFlow has it, and Stable-Baselines3's RMSpropTFLike: squares start at 1, and epsilon is under the
// root.
frl_adam frl_tf_like_rmsprop_create(frl_graph *g, frl_params params, double epsilon, double max_grad_norm);

// One step down the loss's gradient. Later ops see the new weights.
void frl_minimize(frl_graph *g, frl_adam adam, frl_node loss, frl_node learning_rate);
