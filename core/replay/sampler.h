// Which rows of replay a batch takes, and how much each counts.
#pragma once

#include "core/graph/sampling.h"
#include "core/job/settings.h"

typedef struct {
    frl_replay_sampler kind;
    double alpha, beta0, eps;
    frl_ring ring;
} frl_sampler;

frl_sampler frl_sampler_declare(frl_graph *g, const frl_settings *settings, int capacity);
frl_node frl_sampler_draw(frl_graph *g, const frl_sampler *sampler);

// Importance weights, of which the largest in replay is 1. None where all rows count alike. `remaining` holds
// the share of the job that is left.
frl_node frl_sampler_weights(frl_graph *g, const frl_sampler *sampler, frl_node index, frl_state remaining);

// Gives the rows of the latest draw their priorities, if the sampler has any.
void frl_sampler_prioritize(frl_graph *g, const frl_sampler *sampler, frl_node td_error);
