// The backward recurrence of the return estimators: sums[i] += decays[i] * sums[i + stride].
#pragma once

#include "backends/cpu/simd/vector.h"

typedef float unaligned_vec __attribute__((vector_size(LANES * 4), aligned(4)));
typedef float unaligned_quad __attribute__((vector_size(16), aligned(4)));

// One chain. Taking two items at a time halves the steps that must wait for each other.
static void scan_chain(float *sums, const float *decays, int count) {
    float later = sums[count - 1];
    int i = count - 2;
    for (; i >= 1; i -= 2) {
        float near = sums[i];
        sums[i] = near + decays[i] * later;
        later = sums[i - 1] + decays[i - 1] * near + decays[i - 1] * decays[i] * later;
        sums[i - 1] = later;
    }
    if (i == 0)
        sums[0] += decays[0] * later;
}

#define SCAN_BY(type, width)                 \
    for (; i + (width) <= end; i += (width)) \
    *(type *)(sums + i) += *(const type *)(decays + i) * *(const type *)(sums + i + stride)

// Any `stride` neighbours belong to different chains, which are a rollout's slots, and so fill vectors.
static void scan_back(float *sums, const float *decays, int count, int stride) {
    if (stride == 1) {
        scan_chain(sums, decays, count);
        return;
    }
    for (int end = count - stride; end > 0; end -= stride) {
        int i = end > stride ? end - stride : 0;
        SCAN_BY(unaligned_vec, LANES);
        SCAN_BY(unaligned_quad, 4);
        SCAN_BY(float, 1);
    }
}
