// An encoder and the layers that follow it. The members of an ensemble have one encoder between them.
#pragma once

#include "core/nn/encoder.h"
#include "core/nn/mlp.h"

typedef struct {
    frl_encoder encoder;
    bool borrows; // its encoder is another network's, which alone trains it
    frl_mlp layers;
    frl_params params; // of the layers, and of an encoder that is its own
} frl_network;

// The encoder is either borrowed, or the last thing made. `spec.inputs` counts what it gives.
frl_network frl_network_create(frl_graph *g, const char *name, frl_encoder encoder, bool borrows,
                               frl_mlp_spec spec);

// A second network that starts equal to the first, to follow it by frl_polyak. It borrows the target
// of a borrowed encoder.
frl_network frl_network_target(frl_graph *g, frl_network source);

// See frl_mlp_first_member.
static inline frl_network frl_first_member(frl_network ensemble) {
    ensemble.layers = frl_mlp_first_member(ensemble.layers);
    return ensemble;
}

// What a critic's layers read of the observation, followed by the action if there is one.
frl_node frl_critic_input(frl_graph *g, frl_network critic, frl_observation obs, frl_node action);

frl_node frl_apply_q(frl_graph *g, frl_network critics, frl_observation obs, frl_node action);
frl_node frl_apply_v(frl_graph *g, frl_network critic, frl_observation obs);

// The layers, on what an actor may see.
frl_node frl_apply_actor(frl_graph *g, frl_network actor, frl_observation obs);
