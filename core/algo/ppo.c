// Proximal policy optimisation with the clipped objective (Schulman et al., 2017), as Stable-Baselines3 has
// it.
#include "core/algo/actor_critic.h"
#include "core/algo/algorithms.h"

static const double kl_tolerance = 1.5; // of target_kl

static frl_node value_loss(frl_learner *learner, frl_node value, frl_minibatch batch) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    if (settings->clip_range_vf.initial == 0)
        return frl_mse(g, value, batch.target_value);

    // A value gains nothing from moving more than `clip` away from where the rollout found it.
    frl_node clip = frl_scheduled(learner, settings->clip_range_vf);
    frl_node move = frl_sub(g, value, batch.value);
    frl_node clipped = frl_add(g, batch.value, frl_clamp(g, move, frl_neg(g, clip), clip));
    frl_node error = frl_square(g, frl_sub(g, clipped, batch.target_value));
    if (settings->pessimistic_value_loss) // but it still loses by moving the wrong way
        error = frl_max(g, error, frl_square(g, frl_sub(g, value, batch.target_value)));
    return frl_mean(g, error);
}

static void add_update(frl_learner *learner, const frl_actor_critic *n) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_begin_update(learner, "update", 1);
    if (settings->target_kl > 0)
        frl_rollout_skip_if_stopped(g, &learner->rollout);
    frl_minibatch batch = frl_rollout_sample(g, &learner->rollout, &learner->normalizer);
    frl_node clip = frl_scheduled(learner, settings->clip_range);
    frl_node advantage = frl_advantages(learner, batch);

    // The surrogate gains nothing from moving the probability ratio more than `clip` away from 1.
    frl_review now = frl_actor_critic_review(learner, n, batch);
    frl_node log_ratio = frl_sub(g, now.pi.log_prob, batch.log_prob);
    frl_node ratio = frl_exp(g, log_ratio);
    frl_node clipped = frl_clamp(g, ratio, frl_shift(g, frl_neg(g, clip), 1), frl_shift(g, clip, 1));
    frl_node surrogate = frl_min(g, frl_mul(g, advantage, ratio), frl_mul(g, advantage, clipped));
    frl_node policy_loss = frl_neg(g, frl_mean(g, surrogate));

    frl_node critic_loss = value_loss(learner, now.value, batch);
    frl_node loss = frl_actor_critic_loss(learner, policy_loss, critic_loss, frl_mean(g, now.pi.entropy));

    frl_node kl = frl_mean(g, frl_sub(g, frl_shift(g, ratio, -1), log_ratio));
    frl_report(learner, "losses/approx_kl", kl);
    frl_report(learner, "losses/clipfrac",
               frl_shift(g, frl_neg(g, frl_mean(g, frl_equal(g, ratio, clipped))), 1));
    if (settings->target_kl > 0)
        frl_rollout_stop_unless(g, &learner->rollout,
                                frl_at_most(g, kl, frl_constant(g, kl_tolerance * settings->target_kl)));
    frl_actor_critic_step(learner, n, loss);
}

void frl_build_ppo(frl_learner *learner) {
    frl_actor_critic n = frl_actor_critic_create(learner, frl_estimator_lambda(&learner->settings));
    add_update(learner, &n);
}
