#include "core/nn/network.h"

static frl_network with_params(frl_network network) {
    int own = network.borrows ? 0 : network.encoder.params.count;
    network.params = (frl_params){own ? network.encoder.params.first : network.layers.params.first,
                                  own + network.layers.params.count};
    return network;
}

frl_network frl_network_create(frl_graph *g, const char *name, frl_encoder encoder, bool borrows,
                               frl_mlp_spec spec) {
    return with_params(
        (frl_network){encoder, borrows && encoder.params.count, .layers = frl_mlp_create(g, name, spec)});
}

frl_network frl_network_target(frl_graph *g, frl_network source) {
    source.encoder = frl_encoder_target(g, source.encoder);
    source.layers = frl_mlp_target(g, source.layers);
    return with_params(source);
}

frl_node frl_critic_input(frl_graph *g, frl_network critic, frl_observation obs, frl_node action) {
    frl_node x = frl_encode(g, critic.encoder, obs).for_critic;
    return frl_join(g, critic.borrows ? frl_detach(g, x) : x, action);
}

frl_node frl_apply_q(frl_graph *g, frl_network critics, frl_observation obs, frl_node action) {
    return frl_apply(g, critics.layers, frl_critic_input(g, critics, obs, action));
}

frl_node frl_apply_v(frl_graph *g, frl_network critic, frl_observation obs) {
    return frl_apply_q(g, critic, obs, (frl_node){0});
}

frl_node frl_apply_actor(frl_graph *g, frl_network actor, frl_observation obs) {
    return frl_apply(g, actor.layers, frl_encode(g, actor.encoder, obs).for_actor);
}
