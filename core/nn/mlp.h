// Multilayer perceptrons, alone or as an ensemble whose members run as one op.
#pragma once

#include "core/graph/build.h"
#include "core/job/settings.h"
#include "core/nn/observation.h"

typedef struct {
    int members; // 0 means 1
    int inputs;
    frl_layers hidden;
    int outputs;
    frl_activation activation;
    // Orthogonal weights, with this gain in the last layer and root 2 before it, and zero biases.
    // 0 gives PyTorch's default instead: uniform within one over the root of the fan-in.
    double orthogonal_gain;
    // A hidden layer is: batch norm, product, dropout, layer norm, activation. The last has only the first
    // two. A network has at most one kind of norm.
    frl_renorm_settings batch_norm;
    double dropout_rate;
    bool layer_norm;
} frl_mlp_spec;

typedef struct {
    frl_params params; // "<name>.0.weight", "<name>.0.bias", "<name>.1.weight", ..., then the norms'
    int layers;
    frl_op activation;
    double dropout_rate;
    bool layer_norm;
    frl_renorm_settings batch_norm;
    frl_state statistics; // of the first batch norm
    bool in_training;
    bool first_member_only;
} frl_mlp;

frl_mlp frl_mlp_create(frl_graph *g, const char *name, frl_mlp_spec spec);

// A second network that starts equal to the first, to follow it by frl_polyak.
frl_mlp frl_mlp_target(frl_graph *g, frl_mlp source);

// Room for some of an ensemble's members, which frl_draw_members fills.
frl_mlp frl_mlp_subset(frl_graph *g, frl_mlp ensemble, int members);

// The same network, with batch norms that use the batch's statistics and update their running ones.
static inline frl_mlp frl_in_training(frl_mlp mlp) {
    mlp.in_training = true;
    return mlp;
}

// The first network of an ensemble without norms, at the cost of one. A gradient passes through it, but
// cannot train it.
static inline frl_mlp frl_mlp_first_member(frl_mlp ensemble) {
    ensemble.first_member_only = true;
    return ensemble;
}

// Replaces each part by its outputs. Batch norms see all the parts as one batch.
void frl_apply_jointly(frl_graph *g, frl_mlp mlp, frl_node *parts, int count);

// frl_apply in two halves: up to the last product, and that product.
frl_node frl_apply_hidden(frl_graph *g, frl_mlp mlp, frl_node x);
frl_node frl_apply_last(frl_graph *g, frl_mlp mlp, frl_node hidden);

frl_node frl_apply(frl_graph *g, frl_mlp mlp, frl_node x);

// A trained row of numbers outside any network.
frl_params frl_parameter(frl_graph *g, const char *name, int cols, double initial);
