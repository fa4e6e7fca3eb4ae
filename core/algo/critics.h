// An ensemble of Q networks, which runs as one batched op, with its slow copy and its optimiser.
#pragma once

#include "core/algo/learner.h"
#include "core/nn/network.h"

typedef struct {
    frl_network online; // "critics"
    frl_network target; // only for algorithms that have a `tau`
    frl_adam adam;
} frl_critics;

// Layers that read the observation, and then `actions` more numbers. Their encoder is "<name>.encoder", or
// with share_features_extractor the actor's.
frl_network frl_critic_network(frl_learner *learner, const char *name, frl_encoder actors, int actions,
                               frl_mlp_spec spec);

// The target of a shared encoder is the actor's own, if it has one.
frl_critics frl_critics_create(frl_learner *learner, frl_encoder actors, int outputs, bool with_target);

// The least of the members' values.
frl_node frl_least_q(frl_graph *g, frl_network critics, frl_observation obs, frl_node action);

// r + discount * next_value, which passes no gradient.
frl_node frl_bellman_target(frl_graph *g, frl_batch batch, frl_node next_value);

// Half the squared error, summed over the members and averaged over the batch.
frl_node frl_bellman_loss(frl_learner *learner, frl_batch batch, frl_node q, frl_node target);

// One step down the loss, which is reported with the mean of `q`.
void frl_critics_improve(frl_learner *learner, const frl_critics *critics, frl_node loss, frl_node q);

// Moves the slow copy of an encoder that the critics share with the actor, if they do.
void frl_follow_shared_encoder(frl_learner *learner, const frl_critics *critics);

// With a target_update_interval of 1, frl_critics_improve moves the slow copy in the optimiser's own pass.
// With a longer one, this adds the part of the update that does. It also moves the copy of a shared encoder,
// which the actor has changed since. Call it last.
void frl_critics_finish(frl_learner *learner, const frl_critics *critics);
