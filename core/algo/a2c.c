// Advantage actor-critic, the synchronous form of Mnih et al.'s (2016), as Stable-Baselines3 has it.
//
// It is the plain policy gradient on rollouts of a few steps, whose returns therefore lean on the critic.
#include "core/algo/actor_critic.h"
#include "core/algo/algorithms.h"

void frl_build_a2c(frl_learner *learner) {
    frl_actor_critic n = frl_actor_critic_create(learner, frl_estimator_lambda(&learner->settings));
    frl_add_policy_gradient_update(learner, &n);
}
