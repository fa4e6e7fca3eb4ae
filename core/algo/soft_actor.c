#include "core/algo/soft_actor.h"

#include <math.h>

static const double least_log_std = -20;
static const double greatest_log_std = 2;

static frl_distribution policy_from(frl_graph *g, const frl_soft_actor *actor, frl_node hidden) {
    frl_node outputs = frl_apply_last(g, actor->network, hidden);
    if (actor->sde.log_std.id) {
        frl_node mean = actor->clip_mean > 0 ? frl_clip(g, outputs, actor->clip_mean) : outputs;
        return frl_sde_gaussian(g, actor->sde, mean, hidden);
    }
    int actions = frl_shape_of(g, outputs).cols / 2;
    frl_node log_std = frl_max(g, frl_slice(g, outputs, actions, actions), frl_constant(g, least_log_std));
    log_std = frl_min(g, log_std, frl_constant(g, greatest_log_std));
    return frl_gaussian(frl_slice(g, outputs, 0, actions), log_std);
}

static frl_node hidden_values(frl_graph *g, const frl_soft_actor *actor, frl_observation obs) {
    return frl_apply_hidden(g, actor->network, frl_encode(g, actor->encoder, obs).for_actor);
}

static void add_acting(frl_learner *learner, const frl_soft_actor *actor) {
    frl_graph *g = learner->graph;
    frl_observation obs = frl_begin_act(learner);
    frl_end_act(learner, frl_tanh(g, frl_mode(g, frl_soft_policy(g, actor, obs))));

    frl_node keys;
    frl_node hidden = hidden_values(g, actor, frl_begin_explore(learner, &keys));
    frl_distribution policy = policy_from(g, actor, hidden);
    if (actor->sde.log_std.id) {
        policy.squashed = true;
        keys = frl_held_keys(learner, learner->settings.sde.sample_freq);
        frl_end_explore(learner, frl_sde_draw(g, actor->sde, policy, hidden, keys));
    } else {
        frl_end_explore(learner, frl_draw_squashed(g, policy, keys));
    }
}

frl_soft_actor frl_soft_actor_create(frl_learner *learner) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_state first = {g->state_count};
    frl_soft_actor actor = {.encoder = frl_encoder_create(g, "actor.encoder", settings, &learner->spaces),
                            .clip_mean = settings->sde.clip_mean};
    frl_mlp_spec spec = {
        .inputs = actor.encoder.actor_size,
        .hidden = settings->net_arch.actor,
        .outputs = (settings->sde.on ? 1 : 2) * learner->spaces.action.size,
        .activation = settings->activation_fn,
        .batch_norm = settings->batch_norm,
    };
    if (settings->sde.on) // ahead of the network, whose running statistics are not trained
        actor.sde = frl_sde_create(g, settings, spec.inputs, learner->spaces.action.size, true);
    actor.network = frl_mlp_create(g, "actor", spec);
    frl_params params = {first, actor.encoder.params.count + settings->sde.on + actor.network.params.count};
    actor.adam = frl_adam_create(g, params, FRL_ADAM_EPSILON, 0);
    if (settings->ent_coef.automatic) {
        actor.log_alpha = frl_parameter(g, "log_alpha", 1, log(settings->ent_coef.value));
        actor.alpha_adam = frl_adam_create(g, actor.log_alpha, FRL_ADAM_EPSILON, 0);
    }
    add_acting(learner, &actor);
    return actor;
}

frl_distribution frl_soft_policy(frl_graph *g, const frl_soft_actor *actor, frl_observation obs) {
    return policy_from(g, actor, hidden_values(g, actor, obs));
}

frl_sample frl_soft_sample(frl_graph *g, const frl_soft_actor *actor, frl_observation obs) {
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
    frl_minimize(g, actor->adam, loss, frl_actor_rate(learner, rate));
    frl_report(learner, "charts/learning_rate", rate);
    frl_report(learner, "losses/actor_loss", loss);
    frl_report(learner, "losses/alpha", temperature(learner, actor));
    if (actor->log_alpha.count)
        improve_temperature(learner, actor, drawn.log_prob);
}
