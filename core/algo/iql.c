// Implicit Q-learning (Kostrikov et al., 2021). No network is asked about an action outside the dataset.
// All three losses read the networks as they were before the update.
#include "core/algo/actor.h"
#include "core/algo/algorithms.h"
#include "core/algo/critics.h"

#include <math.h>

static frl_network create_value_network(frl_learner *learner, const frl_actor *actor) {
    frl_mlp_spec spec = {
        .hidden = learner->settings.net_arch.critic,
        .outputs = 1,
        .activation = learner->settings.activation_fn,
    };
    return frl_critic_network(learner, "value", actor->encoder, 0, spec);
}

// |expectile - 1(u < 0)| u^2
static frl_node expectile_loss(frl_graph *g, frl_node u, double expectile) {
    frl_node below = frl_at_most(g, u, frl_constant(g, 0));
    frl_node weight = frl_shift(g, frl_scale(g, below, 1 - 2 * expectile), expectile);
    return frl_mul(g, weight, frl_square(g, u));
}

// min(exp(temperature A), max_weight), clipped before the exponential can overflow.
static frl_node advantage_weight(frl_graph *g, frl_node advantage, const frl_settings *settings) {
    frl_node exponent = frl_scale(g, frl_detach(g, advantage), settings->temperature);
    return frl_exp(g, frl_min(g, exponent, frl_constant(g, log(settings->max_weight))));
}

void frl_build_iql(frl_learner *learner) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_actor actor = frl_actor_create(learner);
    frl_adam actor_adam = frl_adam_create(g, actor.params, FRL_ADAM_EPSILON, 0);
    frl_network value = create_value_network(learner, &actor);
    frl_adam value_adam = frl_adam_create(g, value.params, FRL_ADAM_EPSILON, 0);
    frl_critics critics = frl_critics_create(learner, actor.encoder, 1, true);
    frl_actor_add_acting(learner, &actor);

    frl_begin_update(learner, "update", 1);
    frl_batch batch = frl_sample_batch(learner);
    frl_node target = frl_bellman_target(g, batch, frl_apply_v(g, value, batch.next_obs));
    frl_node slow_q = frl_least_q(g, critics.target, batch.obs, batch.action);
    frl_node v = frl_apply_v(g, value, batch.obs);
    frl_node advantage = frl_sub(g, slow_q, v);

    // V moves towards an upper expectile of Q over the dataset's actions: nearly the best of them.
    frl_node value_loss = frl_batch_mean(learner, batch, expectile_loss(g, advantage, settings->expectile));
    frl_minimize(g, value_adam, value_loss, frl_own_rate(learner, settings->qf_learning_rate));

    // Q moves towards r + gamma V(s').
    frl_node q = frl_apply_q(g, critics.online, batch.obs, batch.action);
    frl_critics_improve(learner, &critics, frl_bellman_loss(learner, batch, q, target), q);

    // The actor clones the dataset's actions, and the better ones more.
    frl_node weight = advantage_weight(g, advantage, settings);
    frl_assessment cloned = frl_actor_assess(learner, &actor, batch.obs, batch.action);
    frl_node actor_loss = frl_neg(g, frl_batch_mean(learner, batch, frl_mul(g, weight, cloned.log_prob)));
    frl_node rate = frl_scheduled(learner, settings->learning_rate);
    frl_minimize(g, actor_adam, actor_loss, rate);

    frl_report(learner, "charts/learning_rate", rate);
    frl_report(learner, "losses/vf_values", frl_mean(g, v));
    frl_report(learner, "losses/value_loss", value_loss);
    frl_report(learner, "losses/actor_loss", actor_loss);
    frl_report(learner, "losses/advantage_weight", frl_mean(g, weight));
    frl_critics_finish(learner, &critics);
}
