// Multilayer perceptrons, alone or as an ensemble whose members run as one op.
#pragma once

#include "core/graph/build.h"
#include "core/job/settings.h"

typedef struct {
    int members; // 0 means 1
    int inputs;
    frl_layers hidden;
    int outputs;
    frl_activation activation;
    // Orthogonal weights, with this gain in the last layer and root 2 before it, and zero biases.
    // 0 gives PyTorch's default instead: uniform within one over the root of the fan-in.
    double orthogonal_gain;
} frl_mlp_spec;

typedef struct {
    frl_params params; // "<name>.0.weight", "<name>.0.bias", "<name>.1.weight", ...
    frl_op activation;
} frl_mlp;

frl_mlp frl_mlp_create(frl_graph *g, const char *name, frl_mlp_spec spec);

// A second network that starts equal to the first, to follow it by frl_polyak.
frl_mlp frl_mlp_target(frl_graph *g, frl_mlp source);

frl_node frl_apply(frl_graph *g, frl_mlp mlp, frl_node x);
frl_node frl_apply_q(frl_graph *g, frl_mlp critics, frl_node observation, frl_node action);

// A trained row of numbers outside any network.
frl_params frl_parameter(frl_graph *g, const char *name, int cols, double initial);
