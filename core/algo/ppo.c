// Proximal policy optimisation with the clipped objective (Schulman et al., 2017), as Stable-Baselines3 has
// it.
#include "core/algo/actor.h"
#include "core/algo/algorithms.h"

static const double adam_epsilon = 1e-5;

typedef struct {
    frl_actor actor;
    frl_mlp critic;
    frl_adam adam; // of both
} ppo;

static ppo create_networks(frl_learner *learner) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_mlp_spec critic = {
        .inputs = learner->spaces.observation_size,
        .hidden = settings->net_arch.critic,
        .outputs = 1,
        .activation = settings->activation_fn,
        .orthogonal_gain = settings->ortho_init ? 1 : 0,
    };
    ppo n = {0};
    n.actor = frl_actor_create(learner);
    n.critic = frl_mlp_create(g, "critic", critic);
    n.adam =
        frl_adam_create(g, frl_params_since(g, n.actor.params.first), adam_epsilon, settings->max_grad_norm);
    return n;
}

// To mean 0 and sample standard deviation 1. A minibatch of one row has no spread, and is left alone.
static frl_node standardize(frl_graph *g, frl_node x) {
    frl_node freedom = frl_shift(g, frl_row_count(g), -1);
    frl_node centred = frl_sub(g, x, frl_mean(g, x));
    frl_node std = frl_sqrt(g, frl_div(g, frl_sum_rows(g, frl_square(g, centred)), freedom));
    return frl_select(g, freedom, frl_div(g, centred, frl_shift(g, std, 1e-8)), x);
}

static void add_update(frl_learner *learner, const ppo *n) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_begin_update(learner, "update", 1);
    frl_minibatch batch = frl_rollout_sample(g, &learner->rollout, &learner->normalizer);
    frl_node rate = frl_scheduled(learner, settings->learning_rate);
    frl_node clip = frl_scheduled(learner, settings->clip_range);
    frl_node advantage = settings->normalize_advantage ? standardize(g, batch.advantage) : batch.advantage;

    // The surrogate gains nothing from moving the probability ratio more than `clip` away from 1.
    frl_assessment pi = frl_actor_assess(learner, &n->actor, batch.obs, batch.action);
    frl_node log_ratio = frl_sub(g, pi.log_prob, batch.log_prob);
    frl_node ratio = frl_exp(g, log_ratio);
    frl_node clipped = frl_clamp(g, ratio, frl_shift(g, frl_neg(g, clip), 1), frl_shift(g, clip, 1));
    frl_node surrogate = frl_min(g, frl_mul(g, advantage, ratio), frl_mul(g, advantage, clipped));
    frl_node policy_loss = frl_neg(g, frl_mean(g, surrogate));

    frl_node value_loss = frl_mse(g, frl_apply(g, n->critic, batch.obs), batch.target_value);
    frl_node entropy = frl_mean(g, pi.entropy);
    frl_node loss = frl_add(g, policy_loss, frl_scale(g, value_loss, settings->vf_coef));
    loss = frl_sub(g, loss, frl_scale(g, entropy, settings->ent_coef.value));
    frl_minimize(g, n->adam, loss, rate);

    frl_report(learner, "charts/learning_rate", rate);
    frl_report(learner, "losses/policy_loss", policy_loss);
    frl_report(learner, "losses/value_loss", value_loss);
    frl_report(learner, "losses/entropy", entropy);
    frl_report(learner, "losses/approx_kl", frl_mean(g, frl_sub(g, frl_shift(g, ratio, -1), log_ratio)));
    frl_report(learner, "losses/clipfrac",
               frl_shift(g, frl_neg(g, frl_mean(g, frl_equal(g, ratio, clipped))), 1));
}

void frl_build_ppo(frl_learner *learner) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    ppo n = create_networks(learner);
    frl_actor_add_acting(learner, &n.actor);

    frl_node explained_variance = frl_rollout_estimate(g, &learner->rollout, n.critic, &learner->normalizer,
                                                       settings->gamma, settings->gae_lambda);
    frl_report(learner, "losses/explained_variance", explained_variance);
    add_update(learner, &n);
}
