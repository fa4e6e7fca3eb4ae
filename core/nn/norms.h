// Layers that normalise a network's activations. Each has a trained scale and bias, in two states from
// `affine`.
#pragma once

#include "core/graph/build.h"
#include "core/job/settings.h"

void frl_norm_declare(frl_graph *g, const char *name, int layer, int members, int cols);

// Over the columns of each row (Ba et al., 2016), as PyTorch has it.
frl_node frl_layer_norm(frl_graph *g, frl_state affine, frl_node x);

// Batch renormalisation (Ioffe, 2017), as sb3-contrib has it. Its running statistics are not trained.
enum { FRL_RUNNING_MEAN, FRL_RUNNING_VARIANCE, FRL_BATCHES_SEEN, FRL_RENORM_STATES };

typedef struct {
    frl_renorm_settings settings;
    frl_state affine, statistics;
} frl_renorm;

void frl_renorm_declare(frl_graph *g, const char *name, int layer, int members, int cols); // the statistics

// By the running statistics.
frl_node frl_renorm_apply(frl_graph *g, frl_renorm norm, frl_node x);

// In place, by the statistics of all the parts' rows together, which the running ones then move towards.
void frl_renorm_train(frl_graph *g, frl_renorm norm, frl_node *parts, int count);
