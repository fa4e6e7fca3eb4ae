#include "core/algo/actor_critic.h"

static const double adam_epsilon = 1e-5;

static frl_critic_memory critic_memory(const frl_settings *settings) {
    if (!settings->baseline || !frl_policy_recurs(settings->policy))
        return FRL_NO_LAYERS;
    return settings->recurrence.shared       ? FRL_ACTORS_LAYERS
           : settings->recurrence.for_critic ? FRL_OWN_LAYERS
                                             : FRL_NO_LAYERS;
}

static frl_value_network create_critic(frl_learner *learner, const frl_actor *actor) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_value_network critic = {.encoder = actor->encoder};
    if (!settings->cnn.shared)
        critic.encoder = frl_encoder_create(g, "critic.encoder", settings, &learner->spaces);

    int features = critic.encoder.critic_size;
    int inputs = actor->rnn.layers ? actor->rnn.hidden_size : features;
    if (critic_memory(settings) == FRL_OWN_LAYERS)
        critic.rnn = frl_rnn_create(g, "critic.rnn", features, settings->recurrence);
    else if (critic_memory(settings) == FRL_ACTORS_LAYERS)
        inputs += learner->spaces.critic_only_size;
    else if (actor->rnn.layers)
        critic.projection =
            frl_mlp_create(g, "critic.projection", (frl_mlp_spec){.inputs = features, .outputs = inputs});

    frl_mlp_spec spec = {
        .inputs = inputs,
        .hidden = settings->net_arch.critic,
        .outputs = 1,
        .activation = settings->activation_fn,
        .orthogonal_gain = settings->ortho_init ? 1 : 0,
    };
    critic.network = frl_mlp_create(g, "critic", spec);
    return critic;
}

// The batch's observations after the actor's encoder and its recurrent layers, which only `for_actor` has
// passed.
static frl_observation actors_view(frl_graph *g, const frl_actor *actor, frl_minibatch batch) {
    frl_observation obs = frl_encode(g, actor->encoder, batch.obs);
    if (batch.past.actor_state.id)
        obs.for_actor =
            frl_rnn_scan(g, actor->rnn, obs.for_actor, batch.past.actor_state, batch.past.starts).output;
    return obs;
}

// The values, and the state of the critic's own recurrent layers. `seen` is the actor's view.
static frl_recurred apply_critic(frl_learner *learner, const frl_value_network *critic, frl_minibatch batch,
                                 frl_observation seen) {
    frl_graph *g = learner->graph;
    frl_recurred x = {.output = seen.for_critic};
    if (!learner->settings.cnn.shared)
        x.output = frl_encode(g, critic->encoder, batch.obs).for_critic;

    if (critic->rnn.layers) {
        x = frl_rnn_scan(g, critic->rnn, x.output, batch.past.critic_state, batch.past.starts);
    } else if (critic->projection.layers) {
        x.output = frl_apply(g, critic->projection, x.output);
    } else if (critic_memory(&learner->settings) == FRL_ACTORS_LAYERS) {
        int hidden = learner->spaces.critic_only_size;
        frl_node critic_only =
            hidden ? frl_slice(g, x.output, critic->encoder.actor_size, hidden) : (frl_node){0};
        x.output = frl_join(g, frl_detach(g, seen.for_actor), critic_only);
    }
    x.output = frl_apply(g, critic->network, x.output);
    return x;
}

static void add_values(frl_learner *learner, const frl_actor_critic *n) {
    frl_graph *g = learner->graph;
    frl_minibatch batch = frl_rollout_begin_values(g, &learner->rollout, &learner->normalizer);
    frl_recurred value = apply_critic(learner, &n->critic, batch, actors_view(g, &n->actor, batch));
    frl_rollout_end_values(g, &learner->rollout, value.output, value.state);
}

frl_actor_critic frl_actor_critic_create(frl_learner *learner, double lambda) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_actor_critic n = {.actor = frl_actor_create(learner)};
    if (settings->baseline)
        n.critic = create_critic(learner, &n.actor);
    frl_params params = frl_params_since(g, n.actor.params.first);
    n.optimizer = settings->use_rms_prop
                      ? (settings->rms_prop_tf_like ? frl_tf_like_rmsprop_create : frl_rmsprop_create)(
                            g, params, settings->rms_prop_eps, settings->max_grad_norm)
                      : frl_adam_create(g, params, adam_epsilon, settings->max_grad_norm);
    frl_actor_add_acting(learner, &n.actor);

    if (n.actor.rnn.layers)
        frl_rollout_keep_sequences(g, &learner->rollout, n.actor.rnn.state_size, critic_memory(settings));
    if (settings->baseline)
        add_values(learner, &n);
    frl_estimator estimator = {settings->gamma, lambda, settings->bootstrap_truncated};
    frl_rollout_estimate(g, &learner->rollout, estimator, &learner->normalizer);
    if (settings->baseline)
        frl_report(learner, "losses/explained_variance",
                   frl_rollout_explained_variance(g, &learner->rollout));
    return n;
}

// TD(lambda)'s return is GAE's advantage plus the value, and TD(0) and TD(1) are its two ends.
double frl_estimator_lambda(const frl_settings *settings) {
    return settings->estimator == FRL_TD0 ? 0 : settings->estimator == FRL_TD1 ? 1 : settings->gae_lambda;
}

frl_review frl_actor_critic_review(frl_learner *learner, const frl_actor_critic *n, frl_minibatch batch) {
    frl_observation seen = actors_view(learner->graph, &n->actor, batch);
    frl_review review = {.pi = frl_actor_assess(learner, &n->actor, seen, batch.action)};
    if (learner->settings.baseline)
        review.value = apply_critic(learner, &n->critic, batch, seen).output;
    return review;
}

// To mean 0 and sample standard deviation 1. A minibatch of one row has no spread, and is left alone.
static frl_node standardize(frl_graph *g, frl_node x) {
    frl_node freedom = frl_shift(g, frl_row_count(g), -1);
    frl_node centred = frl_sub(g, x, frl_mean(g, x));
    frl_node std = frl_sqrt(g, frl_div(g, frl_sum_rows(g, frl_square(g, centred)), freedom));
    return frl_select(g, freedom, frl_div(g, centred, frl_shift(g, std, 1e-8)), x);
}

frl_node frl_advantages(frl_learner *learner, frl_minibatch batch) {
    return learner->settings.normalize_advantage ? standardize(learner->graph, batch.advantage)
                                                 : batch.advantage;
}

frl_node frl_actor_critic_loss(frl_learner *learner, frl_node policy_loss, frl_node value_loss,
                               frl_node entropy) {
    frl_graph *g = learner->graph;
    frl_node loss = policy_loss;
    frl_report(learner, "losses/policy_loss", policy_loss);
    if (value_loss.id) {
        frl_report(learner, "losses/value_loss", value_loss);
        loss = frl_add(g, loss, frl_scale(g, value_loss, learner->settings.vf_coef));
    }
    frl_report(learner, "losses/entropy", entropy);
    return frl_sub(g, loss, frl_scale(g, entropy, learner->settings.ent_coef.value));
}

void frl_actor_critic_step(frl_learner *learner, const frl_actor_critic *n, frl_node loss) {
    frl_node rate = frl_scheduled(learner, learner->settings.learning_rate);
    frl_minimize(learner->graph, n->optimizer, loss, rate);
    frl_report(learner, "charts/learning_rate", rate);
}

void frl_add_policy_gradient_update(frl_learner *learner, const frl_actor_critic *n) {
    frl_graph *g = learner->graph;
    frl_begin_update(learner, "update", 1);
    frl_minibatch batch = frl_rollout_whole(g, &learner->rollout, &learner->normalizer);

    frl_review now = frl_actor_critic_review(learner, n, batch);
    frl_node gain = frl_mean(g, frl_mul(g, frl_advantages(learner, batch), now.pi.log_prob));
    frl_node value_loss = now.value.id ? frl_mse(g, now.value, batch.target_value) : (frl_node){0};
    frl_node loss = frl_actor_critic_loss(learner, frl_neg(g, gain), value_loss, frl_mean(g, now.pi.entropy));
    frl_actor_critic_step(learner, n, loss);
}
