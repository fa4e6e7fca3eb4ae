// Soft actor-critic with a learned temperature (Haarnoja et al., 2018), as Stable-Baselines3 has it.
#include "core/algo/algorithms.h"
#include "core/algo/critics.h"
#include "core/algo/soft_actor.h"

void frl_build_sac(frl_learner *learner) {
    frl_graph *g = learner->graph;
    frl_soft_actor actor = frl_soft_actor_create(learner);
    frl_critics critics = frl_critics_create(learner, actor.encoder, 1, true);

    // The critics move towards the soft Bellman target, which comes from their slow copies.
    frl_begin_update(learner, "update", 1);
    frl_batch batch = frl_sample_batch(learner);
    frl_sample next = frl_soft_sample(g, &actor, batch.next_obs);
    frl_node next_q = frl_least_q(g, critics.target, batch.next_obs, next.action);
    frl_node target = frl_bellman_target(g, batch, frl_soft_value(learner, &actor, next_q, next));
    frl_node q = frl_apply_q(g, critics.online, batch.obs, batch.action);
    frl_critics_improve(learner, &critics, frl_bellman_loss(learner, batch, q, target), q);

    // The actor climbs the soft value under the critics as they now are.
    frl_observation obs = frl_delay(learner, "actor", learner->settings.policy_delay, batch.obs);
    frl_sample drawn = frl_soft_sample(g, &actor, obs);
    frl_soft_actor_improve(learner, &actor, frl_least_q(g, critics.online, obs, drawn.action), drawn);

    frl_critics_finish(learner, &critics);
}
