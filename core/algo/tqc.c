// Truncated quantile critics (Kuznetsov et al., 2020), as sb3-contrib has it: SAC whose critics give
// quantiles of the return, and whose target drops the highest of them.
#include "core/algo/algorithms.h"
#include "core/algo/critics.h"
#include "core/algo/soft_actor.h"

void frl_build_tqc(frl_learner *learner) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_soft_actor actor = frl_soft_actor_create(learner);
    frl_critics critics = frl_critics_create(learner, actor.encoder, settings->n_quantiles, true);
    int kept = settings->n_critics * (settings->n_quantiles - settings->top_quantiles_to_drop_per_net);

    // The targets are the lowest of all the slow critics' quantiles, pooled.
    frl_begin_update(learner, "update", 1);
    frl_batch batch = frl_sample_batch(learner);
    frl_sample next = frl_soft_sample(g, &actor, batch.next_obs);
    frl_node pooled = frl_sort(g, frl_apply_q(g, critics.target, batch.next_obs, next.action));
    frl_node next_value = frl_soft_value(learner, &actor, frl_slice(g, pooled, 0, kept), next);
    frl_node targets = frl_bellman_target(g, batch, next_value);

    // Each quantile of each critic regresses on all of them.
    frl_node quantiles = frl_apply_q(g, critics.online, batch.obs, batch.action);
    frl_node mean_target = frl_row_mean(g, targets);
    frl_node td_error = frl_sub(g, frl_row_mean(g, quantiles), mean_target);
    frl_node loss = frl_replay_loss(learner, batch, frl_quantile_loss(g, quantiles, targets), td_error);
    frl_critics_improve(learner, &critics, loss, quantiles);

    // The actor climbs the mean of the quantiles, with none dropped.
    frl_observation obs = frl_delay(learner, "actor", settings->policy_delay, batch.obs);
    frl_sample drawn = frl_soft_sample(g, &actor, obs);
    frl_node mean_q = frl_row_mean(g, frl_apply_q(g, critics.online, obs, drawn.action));
    frl_soft_actor_improve(learner, &actor, mean_q, drawn);

    frl_critics_finish(learner, &critics);
}
