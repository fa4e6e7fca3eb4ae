// Conservative Q-learning (Kumar et al., 2020): CQL(H) on SAC. The critics' loss gains a penalty that pushes
// down the value of all actions, and pushes up that of the dataset's.
#include "core/algo/algorithms.h"
#include "core/algo/critics.h"
#include "core/algo/soft_actor.h"

#include <math.h>

static const double greatest_multiplier = 1e6;

static frl_sample draw(frl_graph *g, frl_distribution policy) {
    return frl_draw_squashed(g, policy, frl_random_keys(g));
}

static frl_sample draw_uniformly(frl_graph *g, const frl_action_space *box) {
    frl_node action = frl_draw_uniformly(g, box, frl_random_keys(g), (frl_node){0});
    return (frl_sample){action, frl_constant(g, -box->size * M_LN2)};
}

static frl_node log_sum_exp(frl_graph *g, const frl_node *terms, int count) {
    frl_node largest = terms[0];
    for (int i = 1; i < count; i++)
        largest = frl_max(g, largest, terms[i]);
    largest = frl_detach(g, largest);
    frl_node sum = frl_constant(g, 0);
    for (int i = 0; i < count; i++)
        sum = frl_add(g, sum, frl_exp(g, frl_sub(g, terms[i], largest)));
    return frl_add(g, largest, frl_log(g, sum));
}

// log of the integral of exp Q(s, a) over a, up to a constant, by importance sampling. The actions are drawn
// uniformly, from the policy at s, and from the policy at s'.
static frl_node soft_maximum(frl_learner *learner, frl_network critics, frl_observation obs,
                             frl_distribution policy, frl_distribution next_policy) {
    enum { UNIFORM, PRESENT, NEXT, PROPOSALS };
    frl_graph *g = learner->graph;
    frl_node terms[PROPOSALS * FRL_MAX_SAMPLED_ACTIONS] = {0};
    int count = PROPOSALS * learner->settings.num_random;
    for (int i = 0; i < count; i++) {
        frl_sample drawn = i % PROPOSALS == UNIFORM   ? draw_uniformly(g, &learner->spaces.action)
                           : i % PROPOSALS == PRESENT ? draw(g, policy)
                                                      : draw(g, next_policy);
        terms[i] = frl_sub(g, frl_apply_q(g, critics, obs, drawn.action), drawn.log_prob);
    }
    return log_sum_exp(g, terms, count);
}

// Scales the penalty's excess over lagrange_thresh by a multiplier, which rises while there is any.
static frl_node constrain(frl_learner *learner, frl_node penalty) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_params log_multiplier = frl_parameter(g, "log_alpha_prime", 1, 0);
    frl_adam adam = frl_adam_create(g, log_multiplier, FRL_ADAM_EPSILON, 0);
    frl_node multiplier = frl_exp(g, frl_read(g, log_multiplier.first));
    multiplier = frl_min(g, multiplier, frl_constant(g, greatest_multiplier));
    frl_node constrained = frl_mul(g, multiplier, frl_shift(g, penalty, -settings->lagrange_thresh));
    frl_minimize(g, adam, frl_neg(g, constrained), frl_own_rate(learner, settings->qf_learning_rate));
    frl_report(learner, "losses/alpha_prime", multiplier);
    return constrained;
}

void frl_build_cql(frl_learner *learner) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_soft_actor actor = frl_soft_actor_create(learner);
    frl_critics critics = frl_critics_create(learner, actor.encoder, 1, true);

    // The actor's network runs once for each of the two observations, and serves every draw.
    frl_begin_update(learner, "update", 1);
    frl_batch batch = frl_sample_batch(learner);
    frl_distribution policy = frl_soft_policy(g, &actor, batch.obs);
    frl_distribution next_policy = frl_soft_policy(g, &actor, batch.next_obs);

    frl_sample next = draw(g, next_policy);
    frl_node next_value = frl_least_q(g, critics.target, batch.next_obs, next.action);
    if (!settings->deterministic_backup)
        next_value = frl_soft_value(learner, &actor, next_value, next);
    frl_node q = frl_apply_q(g, critics.online, batch.obs, batch.action);
    frl_node bellman_loss = frl_bellman_loss(learner, batch, q, frl_bellman_target(g, batch, next_value));

    frl_node gaps = frl_sub(g, soft_maximum(learner, critics.online, batch.obs, policy, next_policy), q);
    frl_node gap = frl_batch_mean(learner, batch, gaps);
    frl_node penalty = frl_scale(g, gap, settings->min_q_weight);
    if (settings->with_lagrange)
        penalty = constrain(learner, penalty);

    // Each critic has its whole squared error and its own penalty, as in the authors' code.
    frl_node loss = frl_add(g, frl_scale(g, bellman_loss, 2), frl_scale(g, penalty, settings->n_critics));
    frl_critics_improve(learner, &critics, loss, q);
    frl_report(learner, "losses/bellman_loss", bellman_loss);
    frl_report(learner, "losses/cql_gap", gap);

    frl_sample drawn = draw(g, policy);
    frl_soft_actor_improve(learner, &actor, frl_least_q(g, critics.online, batch.obs, drawn.action), drawn);
    frl_critics_finish(learner, &critics);
}
