// A stochastic actor for any action space, as in Stable-Baselines3's ActorCriticPolicy.
#pragma once

#include "core/algo/learner.h"
#include "core/nn/encoder.h"
#include "core/nn/rnn.h"
#include "core/nn/sde.h"

typedef struct {
    frl_encoder encoder;
    frl_rnn rnn; // has no layers unless the policy is recurrent
    frl_mlp network;
    frl_state log_std; // only for continuous actions without gSDE
    frl_sde sde;
    frl_params params; // all of them. States made next, such as a critic's, can share an optimiser with them
} frl_actor;

// One value per row in each.
typedef struct {
    frl_node log_prob, entropy;
} frl_assessment;

frl_actor frl_actor_create(frl_learner *learner);

// Adds the programs that act and explore.
void frl_actor_add_acting(frl_learner *learner, const frl_actor *actor);

// The present policy's view of stored actions. Where entropy has no closed form, it is estimated as minus the
// log-probability. The observation may have been through the actor's encoder already. If the actor has
// recurrent layers, `for_actor` must be their output.
frl_assessment frl_actor_assess(frl_learner *learner, const frl_actor *actor, frl_observation obs,
                                frl_node action);
