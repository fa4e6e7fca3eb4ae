// Randomised ensembled double Q-learning (Chen et al., 2021): SAC with many critics, a few of which are drawn
// for each target, so that it can take many updates per step.
#include "core/algo/algorithms.h"
#include "core/algo/critics.h"
#include "core/algo/soft_actor.h"

void frl_build_redq(frl_learner *learner) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    frl_soft_actor actor = frl_soft_actor_create(learner);
    frl_critics critics = frl_critics_create(learner, actor.encoder, 1, true);
    frl_network subset = critics.target;
    subset.layers = frl_mlp_subset(g, critics.target.layers, settings->n_target_critics);

    // All the critics move towards one target, which is the least of a fresh subset of their slow copies.
    frl_begin_update(learner, "update", 1);
    frl_draw_members(g, subset.layers.params, critics.target.layers.params);
    frl_batch batch = frl_sample_batch(learner);
    frl_sample next = frl_soft_sample(g, &actor, batch.next_obs);
    frl_node next_q = frl_least_q(g, subset, batch.next_obs, next.action);
    frl_node target = frl_bellman_target(g, batch, frl_soft_value(learner, &actor, next_q, next));
    frl_node q = frl_apply_q(g, critics.online, batch.obs, batch.action);
    frl_critics_improve(learner, &critics, frl_bellman_loss(learner, batch, q, target), q);

    // The actor climbs the mean of the whole ensemble.
    frl_observation obs = frl_delay(learner, "actor", settings->policy_delay, batch.obs);
    frl_sample drawn = frl_soft_sample(g, &actor, obs);
    frl_node mean_q = frl_row_mean(g, frl_apply_q(g, critics.online, obs, drawn.action));
    frl_soft_actor_improve(learner, &actor, mean_q, drawn);

    frl_critics_finish(learner, &critics);
}
