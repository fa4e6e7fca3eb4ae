// CrossQ (Bhatt et al., 2024), as sb3-contrib has it: SAC with batch renormalisation in place of target
// networks.
#include "core/algo/algorithms.h"
#include "core/algo/critics.h"
#include "core/algo/soft_actor.h"

static const double adam_beta1 = 0.5;

void frl_build_crossq(frl_learner *learner) {
    frl_graph *g = learner->graph;
    frl_soft_actor actor = frl_soft_actor_create(learner);
    frl_critics critics = frl_critics_create(learner, actor.encoder, 1, false);
    actor.adam.beta1 = critics.adam.beta1 = adam_beta1;

    // The present and the next step go through the critics as one batch, so that neither is foreign to its
    // statistics.
    frl_begin_update(learner, "update", 1);
    frl_batch batch = frl_sample_batch(learner);
    frl_sample next = frl_soft_sample(g, &actor, batch.next_obs);
    enum { NOW, NEXT, STEPS };
    frl_node q[STEPS];
    q[NOW] = frl_critic_input(g, critics.online, batch.obs, batch.action);
    q[NEXT] = frl_critic_input(g, critics.online, batch.next_obs, next.action);
    frl_apply_jointly(g, frl_in_training(critics.online.layers), q, STEPS);

    frl_node next_value = frl_soft_value(learner, &actor, frl_smallest(g, q[NEXT], FRL_MEMBERS), next);
    frl_node target = frl_bellman_target(g, batch, next_value);
    frl_critics_improve(learner, &critics, frl_bellman_loss(learner, batch, q[NOW], target), q[NOW]);

    // The actor uses its batch's statistics here, and the critics their running ones.
    frl_observation obs = frl_delay(learner, "actor", learner->settings.policy_delay, batch.obs);
    actor.network = frl_in_training(actor.network);
    frl_sample drawn = frl_soft_sample(g, &actor, obs);
    frl_soft_actor_improve(learner, &actor, frl_least_q(g, critics.online, obs, drawn.action), drawn);
}
