#include "core/algo/soft_actor.h"

#include <math.h>

static const double least_log_std = -20;
static const double greatest_log_std = 2;

static void add_acting(frl_learner *learner, const frl_soft_actor *actor) {
    frl_graph *g = learner->graph;
    frl_node obs = frl_begin_act(learner);
    frl_end_act(learner, frl_tanh(g, frl_mode(g, frl_soft_policy(g, actor, obs))));

    frl_node keys;
    obs = frl_begin_explore(learner, &keys);
    frl_end_explore(learner, frl_draw_squashed(g, frl_soft_policy(g, actor, obs), keys));
}

frl_soft_actor frl_soft_actor_create(frl_learner *learner) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_mlp_spec spec = {
        .inputs = learner->spaces.observation_size,
        .hidden = settings->net_arch.actor,
        .outputs = 2 * learner->spaces.action.size,
        .activation = settings->activation_fn,
        .batch_norm = settings->batch_norm,
    };
    frl_soft_actor actor = {.network = frl_mlp_create(g, "actor", spec)};
    actor.adam = frl_adam_create(g, actor.network.params, FRL_ADAM_EPSILON, 0);
    if (settings->ent_coef.automatic) {
        actor.log_alpha = frl_parameter(g, "log_alpha", 1, log(settings->ent_coef.value));
        actor.alpha_adam = frl_adam_create(g, actor.log_alpha, FRL_ADAM_EPSILON, 0);
    }
    add_acting(learner, &actor);
    return actor;
}

frl_distribution frl_soft_policy(frl_graph *g, const frl_soft_actor *actor, frl_node obs) {
    frl_node outputs = frl_apply(g, actor->network, obs);
    int actions = frl_shape_of(g, outputs).cols / 2;
    frl_node log_std = frl_max(g, frl_slice(g, outputs, actions, actions), frl_constant(g, least_log_std));
    log_std = frl_min(g, log_std, frl_constant(g, greatest_log_std));
    return frl_gaussian(frl_slice(g, outputs, 0, actions), log_std);
}

frl_sample frl_soft_sample(frl_graph *g, const frl_soft_actor *actor, frl_node obs) {
    frl_distribution policy = frl_soft_policy(g, actor, obs);
    return frl_draw_squashed(g, policy, frl_random_keys(g));
}

static frl_node temperature(frl_learner *learner, const frl_soft_actor *actor) {
    frl_graph *g = learner->graph;
    return actor->log_alpha.count ? frl_exp(g, frl_read(g, actor->log_alpha.first))
                                  : frl_constant(g, learner->settings.ent_coef.value);
}

frl_node frl_soft_value(frl_learner *learner, const frl_soft_actor *actor, frl_node q, frl_sample drawn) {
    frl_graph *g = learner->graph;
    return frl_sub(g, q, frl_mul(g, temperature(learner, actor), drawn.log_prob));
}

// It rises while the entropy is below its target.
static void improve_temperature(frl_learner *learner, const frl_soft_actor *actor, frl_node log_prob) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    double target_entropy =
        settings->target_entropy.automatic ? -learner->spaces.action.size : settings->target_entropy.value;
    frl_node shortfall = frl_shift(g, frl_mean(g, log_prob), target_entropy);
    frl_node loss = frl_neg(g, frl_mul(g, frl_read(g, actor->log_alpha.first), shortfall));
    frl_minimize(g, actor->alpha_adam, loss, frl_own_rate(learner, settings->ent_coef_learning_rate));
    frl_report(learner, "losses/alpha_loss", loss);
}

void frl_soft_actor_improve(frl_learner *learner, const frl_soft_actor *actor, frl_node q, frl_sample drawn) {
    frl_graph *g = learner->graph;
    frl_node rate = frl_scheduled(learner, learner->settings.learning_rate);
    frl_node loss = frl_neg(g, frl_mean(g, frl_soft_value(learner, actor, q, drawn)));
    frl_minimize(g, actor->adam, loss, rate);
    frl_report(learner, "charts/learning_rate", rate);
    frl_report(learner, "losses/actor_loss", loss);
    frl_report(learner, "losses/alpha", temperature(learner, actor));
    if (actor->log_alpha.count)
        improve_temperature(learner, actor, drawn.log_prob);
}
