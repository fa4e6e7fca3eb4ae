#include "core/algo/actor.h"

frl_actor frl_actor_create(frl_learner *learner) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    const frl_action_space *space = &learner->spaces.action;
    bool box = space->kind == FRL_ACTION_BOX;
    frl_mlp_spec spec = {
        .inputs = learner->spaces.observation_size,
        .hidden = settings->net_arch.actor,
        .outputs = box ? space->size : frl_logit_count(space),
        .activation = settings->activation_fn,
        .orthogonal_gain = settings->ortho_init ? 0.01 : 0,
    };
    frl_actor actor = {.network = frl_mlp_create(g, "actor", spec)};
    if (box)
        actor.log_std = frl_parameter(g, "log_std", spec.outputs, settings->log_std_init);
    actor.params = frl_params_since(g, actor.network.params.first);
    return actor;
}

frl_distribution frl_actor_policy(frl_learner *learner, const frl_actor *actor, frl_node obs) {
    frl_graph *g = learner->graph;
    frl_node outputs = frl_apply(g, actor->network, obs);
    return actor->log_std.count ? frl_gaussian(outputs, frl_read(g, actor->log_std.first))
                                : frl_over_choices(g, &learner->spaces.action, outputs);
}

frl_assessment frl_actor_assess(frl_learner *learner, const frl_actor *actor, frl_node obs, frl_node action) {
    frl_graph *g = learner->graph;
    frl_distribution pi = frl_actor_policy(learner, actor, obs);
    frl_node log_prob = frl_log_prob(g, pi, action);
    return (frl_assessment){log_prob, frl_entropy(g, pi)};
}

void frl_actor_add_acting(frl_learner *learner, const frl_actor *actor) {
    frl_graph *g = learner->graph;
    frl_node obs = frl_begin_act(learner);
    frl_end_act(learner, frl_mode(g, frl_actor_policy(learner, actor, obs)));

    frl_node keys;
    obs = frl_begin_explore(learner, &keys);
    frl_end_explore(learner, frl_draw(g, frl_actor_policy(learner, actor, obs), keys));
}
