// The vocabulary in which networks and algorithms are written. Each call appends to the current program.
// ops.h says what the ops mean.
#pragma once

#include "core/graph/graph.h"

// Element-wise, with broadcasting.
frl_node frl_unary(frl_graph *g, frl_op op, frl_node x);
frl_node frl_binary(frl_graph *g, frl_op op, frl_node x, frl_node y);
frl_node frl_constant(frl_graph *g, double value);
frl_node frl_broadcast(frl_graph *g, frl_node x, frl_shape shape);
frl_node frl_select(frl_graph *g, frl_node condition, frl_node if_true, frl_node if_false);
frl_node frl_clamp(frl_graph *g, frl_node x, frl_node low, frl_node high);
frl_node frl_clip(frl_graph *g, frl_node x, double bound); // to [-bound, bound]

#define FRL_UNARY(name, OP)                                 \
    static inline frl_node name(frl_graph *g, frl_node x) { \
        return frl_unary(g, FRL_OP_##OP, x);                \
    }
#define FRL_BINARY(name, OP)                                            \
    static inline frl_node name(frl_graph *g, frl_node x, frl_node y) { \
        return frl_binary(g, FRL_OP_##OP, x, y);                        \
    }
FRL_UNARY(frl_neg, NEG)
FRL_UNARY(frl_sqrt, SQRT)
FRL_UNARY(frl_exp, EXP)
FRL_UNARY(frl_log, LOG)
FRL_UNARY(frl_sigmoid, SIGMOID)
FRL_UNARY(frl_tanh, TANH)
FRL_UNARY(frl_detach, DETACH)
FRL_BINARY(frl_add, ADD)
FRL_BINARY(frl_sub, SUB)
FRL_BINARY(frl_mul, MUL)
FRL_BINARY(frl_div, DIV)
FRL_BINARY(frl_min, MIN)
FRL_BINARY(frl_max, MAX)
FRL_BINARY(frl_at_most, AT_MOST) // 1 where x <= y, else 0
FRL_BINARY(frl_equal, EQUAL)
FRL_BINARY(frl_concat, CONCAT)
#undef FRL_UNARY
#undef FRL_BINARY

frl_node frl_square(frl_graph *g, frl_node x);
frl_node frl_scale(frl_graph *g, frl_node x, double factor);
frl_node frl_shift(frl_graph *g, frl_node x, double term);

// Within a row.
frl_node frl_linear(frl_graph *g, frl_node x, frl_state weights, frl_state bias);
frl_node frl_linear_first(frl_graph *g, frl_node x, frl_state weights, frl_state bias); // member 0; untrained
frl_node frl_slice(frl_graph *g, frl_node x, int first, int cols);
frl_node frl_join(frl_graph *g, frl_node x, frl_node y); // frl_concat, where either may be none
frl_node frl_sum(frl_graph *g, frl_node x, frl_axis axis);
frl_node frl_largest(frl_graph *g, frl_node x, frl_axis axis);
frl_node frl_smallest(frl_graph *g, frl_node x, frl_axis axis);
frl_node frl_argmax(frl_graph *g, frl_node x, frl_axis axis);
frl_node frl_row_mean(frl_graph *g, frl_node x); // over columns and members
frl_node frl_one_hot(frl_graph *g, frl_node position, frl_axis axis, int length);
frl_node frl_dropout(frl_graph *g, frl_node x, frl_node keys, double rate);
frl_node frl_standardize_cols(frl_graph *g, frl_node x, double epsilon);
frl_node frl_sort(frl_graph *g, frl_node x); // pools the members, and has no gradient
frl_node frl_quantile_loss(frl_graph *g, frl_node quantiles, frl_node targets); // with Huber's kappa at 1

// Across rows.
frl_node frl_row_count(frl_graph *g);
frl_node frl_sum_rows(frl_graph *g, frl_node x);
frl_node frl_mean(frl_graph *g, frl_node x); // of every element
frl_node frl_mse(frl_graph *g, frl_node x, frl_node target);

// Randomness. `keys` is frl_random_keys, or any two i32 columns of fresh bits.
frl_node frl_random_keys(frl_graph *g);
frl_node frl_uniform(frl_graph *g, frl_node keys, int cols);
frl_node frl_normal(frl_graph *g, frl_node keys, int cols);
frl_node frl_shuffled_index(frl_graph *g, int count);
frl_node frl_rotated_index(frl_graph *g, int count);

// State. A read is a snapshot: a later write does not change it.
frl_node frl_read(frl_graph *g, frl_state state);
frl_node frl_rows(frl_graph *g, frl_state table); // every column of the run's own rows
frl_node frl_gather(frl_graph *g, frl_state table, frl_node index, int first, int cols);
void frl_store(frl_graph *g, frl_state state, frl_node x);
void frl_scatter(frl_graph *g, frl_state table, frl_node x);
void frl_scan_back(frl_graph *g, frl_state sums, frl_state decays, int stride);
void frl_stop_if(frl_graph *g, frl_node condition); // ends the run there, unless the condition is 0
void frl_draw_members(frl_graph *g, frl_params subset, frl_params ensemble);
void frl_polyak(frl_graph *g, frl_params targets, frl_params sources, double tau);
