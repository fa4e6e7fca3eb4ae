#include "core/algo/critics.h"

#include <stdio.h>

frl_network frl_critic_network(frl_learner *learner, const char *name, frl_encoder actors, int actions,
                               frl_mlp_spec spec) {
    frl_graph *g = learner->graph;
    bool shared = learner->settings.cnn.shared;
    char encoder_name[FRL_MAX_STATE_NAME_BYTES];
    snprintf(encoder_name, sizeof encoder_name, "%s.encoder", name);
    frl_encoder encoder =
        shared ? actors : frl_encoder_create(g, encoder_name, &learner->settings, &learner->spaces);
    spec.inputs = encoder.critic_size + actions;
    return frl_network_create(g, name, encoder, shared, spec);
}

frl_critics frl_critics_create(frl_learner *learner, frl_encoder actors, int outputs, bool with_target) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_mlp_spec spec = {
        .members = settings->n_critics,
        .hidden = settings->net_arch.critic,
        .outputs = outputs,
        .activation = settings->activation_fn,
        .batch_norm = settings->batch_norm,
        .dropout_rate = settings->dropout_rate,
        .layer_norm = settings->layer_norm,
    };
    frl_critics critics = {
        .online = frl_critic_network(learner, "critics", actors, learner->spaces.action.size, spec)};
    if (with_target)
        critics.target = frl_network_target(g, critics.online);
    critics.adam = frl_adam_create(g, critics.online.params, FRL_ADAM_EPSILON, 0);
    return critics;
}

frl_node frl_least_q(frl_graph *g, frl_network critics, frl_observation obs, frl_node action) {
    return frl_smallest(g, frl_apply_q(g, critics, obs, action), FRL_MEMBERS);
}

frl_node frl_bellman_target(frl_graph *g, frl_batch batch, frl_node next_value) {
    return frl_detach(g, frl_add(g, batch.reward, frl_mul(g, batch.discount, next_value)));
}

frl_node frl_bellman_loss(frl_learner *learner, frl_batch batch, frl_node q, frl_node target) {
    frl_graph *g = learner->graph;
    frl_node error = frl_sub(g, q, target);
    frl_node mean_square = frl_replay_loss(learner, batch, frl_square(g, error), error);
    return frl_scale(g, mean_square, 0.5 * frl_shape_of(g, q).members);
}

void frl_critics_improve(frl_learner *learner, const frl_critics *critics, frl_node loss, frl_node q) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_minimize(g, critics->adam, loss, frl_own_rate(learner, settings->qf_learning_rate));
    if (settings->target_update_interval == 1)
        frl_polyak(g, critics->target.params, critics->online.params, settings->tau);
    frl_report(learner, "losses/qf_values", frl_mean(g, q));
    frl_report(learner, "losses/qf_loss", loss);
}

void frl_follow_shared_encoder(frl_learner *learner, const frl_critics *critics) {
    if (critics->online.borrows)
        frl_polyak(learner->graph, critics->target.encoder.params, critics->online.encoder.params,
                   learner->settings.tau);
}

void frl_critics_finish(frl_learner *learner, const frl_critics *critics) {
    const frl_settings *settings = &learner->settings;
    bool has_moved = settings->target_update_interval == 1;
    if (has_moved && !critics->online.borrows)
        return;
    frl_begin_update(learner, "targets", settings->target_update_interval);
    if (!has_moved)
        frl_polyak(learner->graph, critics->target.params, critics->online.params, settings->tau);
    frl_follow_shared_encoder(learner, critics);
}
