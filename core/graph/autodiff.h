// Reverse-mode differentiation, done once on the graph.
#pragma once

#include "core/graph/graph.h"

// Appends the ops that write the gradient of a scalar loss for each of `params`, and for nothing else.
// It is a mistake if the loss does not depend on one of them.
void frl_backward(frl_graph *g, frl_node loss, frl_params params);
