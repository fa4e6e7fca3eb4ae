#include "core/algo/actor.h"

frl_actor frl_actor_create(frl_learner *learner) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    const frl_action_space *space = &learner->spaces.action;
    bool box = space->kind == FRL_ACTION_BOX;
    frl_state first = {g->state_count};
    frl_actor actor = {.encoder = frl_encoder_create(g, "actor.encoder", settings, &learner->spaces)};
    if (frl_policy_recurs(settings->policy))
        actor.rnn = frl_rnn_create(g, "actor.rnn", actor.encoder.actor_size, settings->recurrence);
    frl_mlp_spec spec = {
        .inputs = actor.rnn.layers ? actor.rnn.hidden_size : actor.encoder.actor_size,
        .hidden = settings->net_arch.actor,
        .outputs = box ? space->size : frl_logit_count(space, learner->spaces.mask_size > 0),
        .activation = settings->activation_fn,
        .orthogonal_gain = settings->ortho_init ? 0.01 : 0,
    };
    actor.network = frl_mlp_create(g, "actor", spec);
    if (settings->sde.on)
        actor.sde = frl_sde_create(g, settings, spec.inputs, space->size, settings->sde.full_std);
    else if (box)
        actor.log_std = frl_parameter(g, "log_std", spec.outputs, settings->log_std_init).first;
    actor.params = frl_params_since(g, first);
    return actor;
}

static frl_distribution policy(frl_learner *learner, const frl_actor *actor, frl_node hidden, frl_node mask) {
    frl_graph *g = learner->graph;
    frl_node outputs = frl_apply_last(g, actor->network, hidden);
    if (actor->log_std.id)
        return frl_gaussian(outputs, frl_read(g, actor->log_std));
    if (!actor->sde.log_std.id)
        return frl_over_choices(g, &learner->spaces.action, outputs, mask);

    // The spread does not train the features.
    frl_distribution pi = frl_sde_gaussian(g, actor->sde, outputs, frl_detach(g, hidden));
    pi.squashed = learner->settings.sde.squash_output;
    return pi;
}

frl_assessment frl_actor_assess(frl_learner *learner, const frl_actor *actor, frl_observation obs,
                                frl_node action) {
    frl_graph *g = learner->graph;
    frl_node hidden = frl_apply_hidden(g, actor->network, frl_encode(g, actor->encoder, obs).for_actor);
    frl_distribution pi = policy(learner, actor, hidden, obs.mask);
    frl_node log_prob = frl_log_prob(g, pi, action);
    return (frl_assessment){log_prob, pi.squashed ? frl_neg(g, log_prob) : frl_entropy(g, pi)};
}

static frl_node hidden_while_acting(frl_learner *learner, const frl_actor *actor, frl_observation obs) {
    frl_graph *g = learner->graph;
    frl_node x = frl_encode(g, actor->encoder, obs).for_actor;
    if (actor->rnn.layers) {
        frl_recurred step = frl_rnn_step(g, actor->rnn, x, frl_recall(learner, actor->rnn.state_size));
        frl_remember(learner, step.state);
        x = step.output;
    }
    return frl_apply_hidden(g, actor->network, x);
}

void frl_actor_add_acting(frl_learner *learner, const frl_actor *actor) {
    frl_graph *g = learner->graph;
    frl_observation obs = frl_begin_act(learner);
    frl_node hidden = hidden_while_acting(learner, actor, obs);
    frl_end_act(learner, frl_mode(g, policy(learner, actor, hidden, obs.mask)));

    frl_node keys;
    obs = frl_begin_explore(learner, &keys);
    hidden = hidden_while_acting(learner, actor, obs);
    frl_distribution pi = policy(learner, actor, hidden, obs.mask);
    if (actor->sde.log_std.id) {
        keys = frl_held_keys(learner, learner->settings.sde.sample_freq);
        frl_end_explore(learner, frl_sde_draw(g, actor->sde, pi, hidden, keys));
    } else {
        frl_end_explore(learner, frl_draw(g, pi, keys));
    }
}
