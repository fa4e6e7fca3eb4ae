// What the random ops draw, so that all backends agree.
#pragma once

#include "core/base/rng.h"
#include "core/graph/graph.h"

static inline bool frl_op_permutes(frl_op op) {
    return op == FRL_OP_SHUFFLED_INDEX || op == FRL_OP_ROTATED_INDEX;
}

// What such an op has at a place of its permutation.
static inline uint32_t frl_draw_permuted(const frl_node_def *def, uint64_t key, uint32_t place) {
    uint32_t count = def->count;
    return def->op == FRL_OP_ROTATED_INDEX ? (frl_below(key, count) + place) % count
                                           : frl_permute(key, place, count);
}

// The key of a random op's draws in one run; a row's bits are frl_derive(key, row). A permutation keeps its
// key for as many runs as one pass over its rows takes.
static inline uint64_t frl_run_key(const frl_node_def *def, const frl_program_def *program, int64_t run) {
    int runs_per_key = frl_op_permutes(def->op) ? FRL_CEIL_DIV(def->count, program->max_rows) : 1;
    return frl_derive(def->key, (uint64_t)(run / runs_per_key));
}

// Threefry-2x32 with 20 rounds (Salmon et al., 2011), which needs only 32-bit adds, shifts and xors. `word`
// is uint32_t or a vector of them. x0 and x1 hold the counter, and then the random bits.
#define FRL_THREEFRY(word, key0, key1, x0, x1)                                 \
    do {                                                                       \
        const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};              \
        const word schedule[3] = {key0, key1, (key0) ^ (key1) ^ 0x1BD11BDAU};  \
        (x0) += schedule[0];                                                   \
        (x1) += schedule[1];                                                   \
        _Pragma("GCC unroll 20") for (uint32_t turn = 1; turn <= 20; turn++) { \
            int bits = rotations[(turn - 1) % 8];                              \
            (x0) += (x1);                                                      \
            (x1) = ((x1) << bits | (x1) >> (32 - bits)) ^ (x0);                \
            if (turn % 4 == 0) {                                               \
                (x0) += schedule[turn / 4 % 3];                                \
                (x1) += schedule[(turn / 4 + 1) % 3] + turn / 4;               \
            }                                                                  \
        }                                                                      \
    } while (0)

// Column `col` of a row whose key is `key`: Threefry of the counter (col, 0) gives two words, and a word w
// stands for the uniform number ((w >> 9) + 1/2) / 2^23. A normal one is Box and Muller's, from both words.
double frl_draw_uniform(uint64_t key, int col);
double frl_draw_normal(uint64_t key, int col);

// Dropout needs a draw for every hidden unit, where Threefry would cost as much as the layer. So `bits`
// starts as the key's low word plus the unit's number times this stride, and goes through MurmurHash3's two
// mixing multiplications, with the high word between them. The unit is dropped if the 24 bits left are under
// the threshold. Units are numbered through the members.
#define FRL_DROPOUT_STRIDE 0x9E3779B9U
#define FRL_DROPOUT_HASH(bits, high)                                  \
    do {                                                              \
        (bits) = ((bits) ^ (bits) >> 16) * 0x85EBCA6BU;               \
        (bits) = ((bits) ^ (bits) >> 13 ^ (high)) * 0xC2B2AE35U >> 8; \
    } while (0)

static inline int32_t frl_dropout_threshold(double rate) {
    return (int32_t)(rate * (1 << 24));
}

static inline bool frl_draw_dropped(uint64_t key, int unit, double rate) {
    uint32_t bits = (uint32_t)key + (uint32_t)unit * FRL_DROPOUT_STRIDE;
    FRL_DROPOUT_HASH(bits, (uint32_t)(key >> 32));
    return (int32_t)bits < frl_dropout_threshold(rate);
}
