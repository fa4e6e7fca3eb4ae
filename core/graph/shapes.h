// The shape rules of the ops. Backends trust a node that has passed them, even one that came from a file.
#pragma once

#include "core/graph/graph.h"

// Completes def->shape. Returns what is wrong with the node, or NULL.
const char *frl_infer_shape(const frl_graph *g, const frl_program_def *program, frl_node_def *def);
