// Soft actor-critic with a learned temperature (Haarnoja et al., 2018), as Stable-Baselines3 has it.
#include "core/algo/algorithms.h"
#include "core/algo/learner.h"

#include <math.h>

static const double adam_epsilon = 1e-8;
static const double least_log_std = -20;
static const double greatest_log_std = 2;

typedef struct {
    frl_mlp actor, critics, target_critics;
    frl_params log_alpha; // only if the temperature is learned
    frl_adam actor_adam, critic_adam, alpha_adam;
} sac;

static sac create_networks(frl_graph *g, const frl_settings *settings, const frl_spaces *spaces) {
    frl_mlp_spec actor = {
        .inputs = spaces->observation_size,
        .hidden = settings->net_arch.actor,
        .outputs = 2 * spaces->action.size,
        .activation = settings->activation_fn,
    };
    frl_mlp_spec critics = {
        .members = settings->n_critics,
        .inputs = spaces->observation_size + spaces->action.size,
        .hidden = settings->net_arch.critic,
        .outputs = 1,
        .activation = settings->activation_fn,
    };
    sac n = {0};
    n.actor = frl_mlp_create(g, "actor", actor);
    n.critics = frl_mlp_create(g, "critics", critics);
    n.target_critics = frl_mlp_target(g, n.critics);
    n.actor_adam = frl_adam_create(g, n.actor.params, adam_epsilon, 0);
    n.critic_adam = frl_adam_create(g, n.critics.params, adam_epsilon, 0);
    if (settings->ent_coef.automatic) {
        n.log_alpha = frl_parameter(g, "log_alpha", 1, log(settings->ent_coef.value));
        n.alpha_adam = frl_adam_create(g, n.log_alpha, adam_epsilon, 0);
    }
    return n;
}

// The Gaussian whose tanh is the action. The actor gives the means, then the log standard deviations.
static frl_distribution policy(frl_graph *g, const sac *n, frl_node obs) {
    frl_node outputs = frl_apply(g, n->actor, obs);
    int actions = frl_shape_of(g, outputs).cols / 2;
    frl_node log_std = frl_max(g, frl_slice(g, outputs, actions, actions), frl_constant(g, least_log_std));
    log_std = frl_min(g, log_std, frl_constant(g, greatest_log_std));
    return frl_gaussian(frl_slice(g, outputs, 0, actions), log_std);
}

static frl_sample sample(frl_graph *g, const sac *n, frl_node obs) {
    return frl_draw_squashed(g, policy(g, n, obs), frl_random_keys(g));
}

// min Q(s, a) - alpha log pi(a | s)
static frl_node soft_value(frl_graph *g, frl_mlp critics, frl_node alpha, frl_node obs, frl_sample drawn) {
    frl_node q = frl_smallest(g, frl_apply_q(g, critics, obs, drawn.action), FRL_MEMBERS);
    return frl_sub(g, q, frl_mul(g, alpha, drawn.log_prob));
}

static void add_update(frl_learner *learner, const sac *n) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_begin_update(learner, "update", 1);
    frl_batch batch = frl_sample_batch(learner);
    frl_node rate = frl_scheduled(learner, settings->learning_rate);
    frl_node alpha = settings->ent_coef.automatic ? frl_exp(g, frl_read(g, n->log_alpha.first))
                                                  : frl_constant(g, settings->ent_coef.value);

    // The critics move towards the soft Bellman target, which comes from their slow copies.
    frl_node next_value =
        soft_value(g, n->target_critics, alpha, batch.next_obs, sample(g, n, batch.next_obs));
    frl_node target = frl_detach(g, frl_add(g, batch.reward, frl_mul(g, batch.discount, next_value)));
    frl_node q = frl_apply_q(g, n->critics, batch.obs, batch.action);
    frl_node critic_loss = frl_scale(g, frl_mse(g, q, target), 0.5 * settings->n_critics);
    frl_minimize(g, n->critic_adam, critic_loss, rate);
    if (settings->target_update_interval == 1)
        frl_polyak(g, n->target_critics.params, n->critics.params, settings->tau);

    // The actor climbs the soft value under the critics as they now are.
    frl_sample drawn = sample(g, n, batch.obs);
    frl_node actor_loss = frl_neg(g, frl_mean(g, soft_value(g, n->critics, alpha, batch.obs, drawn)));
    frl_minimize(g, n->actor_adam, actor_loss, rate);

    // The temperature rises while the entropy is below its target.
    if (settings->ent_coef.automatic) {
        double target_entropy = settings->target_entropy.automatic ? -learner->spaces.action.size
                                                                   : settings->target_entropy.value;
        frl_node shortfall = frl_shift(g, frl_mean(g, drawn.log_prob), target_entropy);
        frl_node alpha_loss = frl_neg(g, frl_mul(g, frl_read(g, n->log_alpha.first), shortfall));
        frl_minimize(g, n->alpha_adam, alpha_loss, rate);
        frl_report(learner, "losses/alpha_loss", alpha_loss);
    }

    frl_report(learner, "charts/learning_rate", rate);
    frl_report(learner, "losses/qf_values", frl_mean(g, q));
    frl_report(learner, "losses/qf_loss", critic_loss);
    frl_report(learner, "losses/actor_loss", actor_loss);
    frl_report(learner, "losses/alpha", alpha);
}

void frl_build_sac(frl_learner *learner) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    sac n = create_networks(g, settings, &learner->spaces);

    frl_node obs = frl_begin_act(learner);
    frl_end_act(learner, frl_tanh(g, frl_mode(g, policy(g, &n, obs))));

    frl_node keys;
    obs = frl_begin_explore(learner, &keys);
    frl_end_explore(learner, frl_draw_squashed(g, policy(g, &n, obs), keys));

    add_update(learner, &n);
    if (settings->target_update_interval > 1) {
        frl_begin_update(learner, "targets", settings->target_update_interval);
        frl_polyak(g, n.target_critics.params, n.critics.params, settings->tau);
    }
}
