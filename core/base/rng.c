#include "core/base/rng.h"

#include <math.h>

double frl_rng_normal(frl_rng *rng) {
    double radius = sqrt(-2 * log(1 - frl_rng_uniform(rng, 0, 1)));
    return radius * cos(frl_rng_uniform(rng, 0, 2 * M_PI));
}

// A Feistel network on the next power of two, applied again until it lands inside the range. It needs no
// table, so every row of a minibatch finds its own sample.
uint32_t frl_permute(uint64_t key, uint32_t index, uint32_t count) {
    if (count < 2)
        return 0;
    int bits = count <= 16 ? 4 : 32 - __builtin_clz(count - 1);
    int low_bits = bits / 2;
    int high_bits = bits - low_bits;
    int round_pairs = bits < 8 ? 6 : 2; // narrow halves mix slowly
    do {
        uint32_t low = index & ((1U << low_bits) - 1);
        uint32_t high = index >> low_bits;
        for (uint64_t pair = 0; pair < (uint64_t)round_pairs; pair++) {
            high ^= (uint32_t)(frl_derive(key, (2 * pair) << 32 | low) >> (64 - high_bits));
            low ^= (uint32_t)(frl_derive(key, (2 * pair + 1) << 32 | high) >> (64 - low_bits));
        }
        index = high << low_bits | low;
    } while (index >= count);
    return index;
}
