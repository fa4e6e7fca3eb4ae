// The ops that sample a ring of items, and the layout of their state, which all backends share.
//
// Items are numbered in the order added, and item n lies in row n % capacity.
#pragma once

#include "core/graph/graph.h"

typedef struct {
    int64_t first, end; // item numbers
} frl_span;

// An i64 state of three rows. The host writes the first, and the ops the rest.
typedef struct {
    frl_span stored; // never empty when it is sampled
    frl_span known;  // what the present pass covers, or what the priority tree has admitted
    int64_t dealt;   // of that pass
    uint64_t pass_key;
} frl_ring_marks;

// The handles that the ops below take. A ring has only the states that its sampler needs.
typedef struct {
    int capacity;
    frl_state marks;
    frl_state drawn;    // i32: the rows of the latest batch
    frl_state tree;     // see frl_tree_layout
    frl_state proposed; // their new priorities
} frl_ring;

frl_ring frl_ring_declare(frl_graph *g, int capacity);
void frl_ring_declare_passes(frl_graph *g, frl_ring *ring, int batch_rows);
void frl_ring_declare_priorities(frl_graph *g, frl_ring *ring, int batch_rows);

// Each gives a row of the ring for each row of the run.
frl_node frl_random_index(frl_graph *g, const frl_ring *ring);
frl_node frl_dealt_index(frl_graph *g, const frl_ring *ring);
frl_node frl_prioritized_index(frl_graph *g, const frl_ring *ring);

// The smallest priority in the ring over that of the row.
frl_node frl_priority_ratio(frl_graph *g, const frl_ring *ring, frl_node index);

// Of the latest draw. Where it holds a row twice, the later counts. A priority that is not positive and
// finite is dropped, as is one whose item has been overwritten since the draw.
void frl_set_priorities(frl_graph *g, const frl_ring *ring, frl_node priorities);

// A trail starts at the row `index` and follows the first column of the i32 table `links`, until it has
// `length` rows or a row links to itself.
frl_node frl_trail_end(frl_graph *g, frl_state links, frl_node index, int length);

// The first column of `values` along the trail, in `length` columns with zeros past its end. Then `length` +
// 1 running products, from 1, of `decay` times the second column; past the end they stay as they are.
frl_node frl_trail(frl_graph *g, frl_state links, frl_state values, frl_node index, int length, double decay);

// For backends.

// A priority tree is a table of lines, each of which has the 16 children of one node. Level 0 holds a
// priority per row of the ring. Each level above holds the sums of the lines below, and elsewhere their
// smallest entries. Zero stands for no item. The top level has one entry, and the table ends with a line for
// the largest priority so far.
enum { FRL_TREE_FAN = 16, FRL_MAX_TREE_LEVELS = 9 };

typedef struct {
    int top;                                                     // level
    int lines[FRL_MAX_TREE_LEVELS];                              // per level
    size_t sums[FRL_MAX_TREE_LEVELS], mins[FRL_MAX_TREE_LEVELS]; // these three count floats
    size_t largest;
} frl_tree_layout;

frl_tree_layout frl_tree_layout_for(int capacity);

// Priorities are clamped to this range, within which no sum overflows and no ratio underflows.
#define FRL_LEAST_PRIORITY 1e-18f
#define FRL_GREATEST_PRIORITY 1e18f

// A descent picks a child in two draws of one in four: a column of the line seen as 4 x 4, then its row.
// Fresh bits for each keep the rounding of large sums away from small priorities.
static inline uint64_t frl_descent_counter(int row, int level) {
    return (uint64_t)row * FRL_MAX_TREE_LEVELS + (uint64_t)level;
}

static inline float frl_descent_uniform(uint64_t bits, int which) {
    return (float)(int32_t)(bits >> (32 * which) & 0xffffff) * 0x1p-24f;
}

// The next rows of the present pass, which is a permutation of the items that were stored when it began. It
// skips those that have since been overwritten.
void frl_deal(frl_ring_marks *marks, uint64_t key, int capacity, int32_t *rows, int count);

// Sets the shape of one of these ops, and tells whether its operands fit.
bool frl_infer_sampling(const frl_graph *g, const frl_program_def *program, frl_node_def *def);
