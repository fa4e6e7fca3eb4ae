// Counter-based random numbers: a draw is a pure function of a stream and a position in it.
#pragma once

#include <stdint.h>

// What a stream is for. The values reach every result, so add to the end and never reorder.
typedef enum {
    FRL_STREAM_WEIGHTS = 1,
    FRL_STREAM_LEARNER,
    FRL_STREAM_ENV,
    FRL_STREAM_EXPLORATION,
    FRL_STREAM_RANDOM_ACTIONS,
    FRL_STREAM_PRIMING,
    FRL_STREAM_EVALUATION,
} frl_stream;

// A sequence of draws. Plain data, so it can be saved and restored.
typedef struct {
    uint64_t key;
    uint64_t position;
} frl_rng;

// The finaliser of SplitMix64: a bijection in which each input bit reaches every output bit.
static inline uint64_t frl_mix(uint64_t x) {
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

// The index-th child of a key, which is also the index-th draw of its stream.
static inline uint64_t frl_derive(uint64_t key, uint64_t index) {
    return frl_mix(key + (index + 1) * 0x9e3779b97f4a7c15U);
}

static inline uint64_t frl_key_of_text(const char *text) {
    uint64_t key = 0;
    for (; *text; text++)
        key = frl_derive(key, (unsigned char)*text);
    return key;
}

static inline frl_rng frl_rng_for(uint64_t seed, frl_stream purpose, uint64_t slot) {
    return (frl_rng){.key = frl_derive(frl_derive(frl_mix(seed), purpose), slot)};
}

static inline uint64_t frl_rng_bits(frl_rng *rng) {
    return frl_derive(rng->key, rng->position++);
}

// In [low, high).
static inline double frl_rng_uniform(frl_rng *rng, double low, double high) {
    return low + (high - low) * ((double)(frl_rng_bits(rng) >> 11) * 0x1p-53);
}

// Maps 64 random bits to [0, count), with a bias below 2^-32.
static inline uint32_t frl_below(uint64_t bits, uint32_t count) {
    return (uint32_t)(((bits >> 32) * count + (((bits & UINT32_MAX) * count) >> 32)) >> 32);
}

double frl_rng_normal(frl_rng *rng);

// Where `index` goes in the permutation of [0, count) that `key` picks.
uint32_t frl_permute(uint64_t key, uint32_t index, uint32_t count);
