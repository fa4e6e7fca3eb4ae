// The actor of SAC and its relatives: a Gaussian squashed by tanh, and the temperature that prices its
// entropy.
#pragma once

#include "core/algo/learner.h"
#include "core/nn/encoder.h"
#include "core/nn/sde.h"

typedef struct {
    frl_encoder encoder;
    frl_mlp network; // "actor": the means, then without gSDE the log standard deviations
    frl_sde sde;
    double clip_mean;     // with gSDE; 0 for no bound
    frl_params log_alpha; // only if the temperature is learned
    frl_adam adam, alpha_adam;
} frl_soft_actor;

// Also adds the policy's act and explore programs.
frl_soft_actor frl_soft_actor_create(frl_learner *learner);

// The Gaussian whose tanh is the action, and a fresh draw from it. With gSDE the draw is as if each row had a
// noise matrix of its own.
frl_distribution frl_soft_policy(frl_graph *g, const frl_soft_actor *actor, frl_observation obs);
frl_sample frl_soft_sample(frl_graph *g, const frl_soft_actor *actor, frl_observation obs);

// q - alpha log pi(a | s)
frl_node frl_soft_value(frl_learner *learner, const frl_soft_actor *actor, frl_node q, frl_sample drawn);

// One step up the soft value of the drawn actions, whose value is `q`, and one of the temperature.
void frl_soft_actor_improve(frl_learner *learner, const frl_soft_actor *actor, frl_node q, frl_sample drawn);
