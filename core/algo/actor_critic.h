// What the on-policy algorithms share: an actor and a state-value critic, trained by one optimiser on one
// loss.
#pragma once

#include "core/algo/actor.h"

typedef struct {
    frl_encoder encoder; // the actor's, if they share one
    // Beside a recurrent actor, it has one of these, or reads the actor's layers.
    frl_rnn rnn;
    frl_mlp projection;
    frl_mlp network;
} frl_value_network;

typedef struct {
    frl_actor actor;
    frl_value_network critic; // has no parameters if the job has no baseline
    frl_adam optimizer;
} frl_actor_critic;

// What the present networks make of a minibatch. Without a critic, `value` is the zero node.
typedef struct {
    frl_assessment pi;
    frl_node value;
} frl_review;

// Adds the networks, the ways to act, and the estimate of advantages with this lambda.
frl_actor_critic frl_actor_critic_create(frl_learner *learner, double lambda);

double frl_estimator_lambda(const frl_settings *settings);

frl_review frl_actor_critic_review(frl_learner *learner, const frl_actor_critic *n, frl_minibatch batch);

// The batch's advantages, standardised if the job says so.
frl_node frl_advantages(frl_learner *learner, frl_minibatch batch);

// Reports the three means, and weighs them into one loss. Without a critic, `value_loss` is the zero node.
frl_node frl_actor_critic_loss(frl_learner *learner, frl_node policy_loss, frl_node value_loss,
                               frl_node entropy);

void frl_actor_critic_step(frl_learner *learner, const frl_actor_critic *n, frl_node loss);

// An update that takes one step on the whole rollout, up the gradient of advantage times log-probability.
void frl_add_policy_gradient_update(frl_learner *learner, const frl_actor_critic *n);
