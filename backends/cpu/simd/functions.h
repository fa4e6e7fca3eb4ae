// exp, log, tanh and random numbers on vectors, each good to a few units in the last place. NaN gives NaN.
#pragma once

#include "backends/cpu/simd/vector.h"

#include <float.h>
#include <math.h>

// The coefficients run from the highest power to the constant.
#define POLYNOMIAL(x, ...) \
    polynomial(x, (const float[]){__VA_ARGS__}, sizeof((const float[]){__VA_ARGS__}) / sizeof(float))

INLINE vec polynomial(vec x, const float *coefficients, int count) {
    vec sum = splat(coefficients[0]);
    UNROLL for (int i = 1; i < count; i++) sum = multiply_add(sum, x, splat(coefficients[i]));
    return sum;
}

// ln 2 in two parts, so that a small whole number times the first is exact.
#define LN2_HIGH 0x1.62e4p-1f
#define LN2_LOW 0x1.7f7d1cp-20f

INLINE vec power_of_two(ivec exponent) {
    return (vec)((uvec)(exponent + 127) << 23);
}

// e^x = 2^n e^r, with r = x - n ln 2 small enough for Taylor's series.
INLINE vec real_exp(vec x) {
    x = smaller(larger(x, splat(-104)), splat(89));
    vec rounder = splat(0x1.8p23f); // adding it leaves a whole number in the low bits
    vec shifted = multiply_add(x, splat((float)M_LOG2E), rounder);
    vec n = shifted - rounder;
    vec r = multiply_add(n, splat(-LN2_LOW), multiply_add(n, splat(-LN2_HIGH), x));
    vec series = POLYNOMIAL(r, 1.0f / 5040, 1.0f / 720, 1.0f / 120, 1.0f / 24, 1.0f / 6, 0.5f, 1, 1);
    // Two factors, so that overflow and underflow come out as they should.
    ivec exponent = (ivec)((uvec)shifted - (uvec)rounder);
    return series * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
}

// x = 2^n m with m near 1, and ln m = 2 artanh((m - 1) / (m + 1)). A denormal counts as zero.
INLINE vec real_log(vec x) {
    ivec exponent = (ivec)((uvec)x - (uvec)splat((float)M_SQRT1_2)) >> 23;
    vec m = (vec)((uvec)x - ((uvec)exponent << 23));
    vec n = __builtin_convertvector(exponent, vec);
    vec s = (m - 1) / (m + 1);
    vec log_m = s * POLYNOMIAL(s * s, 2.0f / 9, 2.0f / 7, 2.0f / 5, 2.0f / 3, 2);
    vec result = multiply_add(n, splat(LN2_HIGH), multiply_add(n, splat(LN2_LOW), log_m));
    result = choose(x < FLT_MIN, splat(-INFINITY), choose(x > FLT_MAX, x, result));
    return choose(x >= 0, result, splat(NAN));
}

// A minimax rational function on [-8.5, 8.5], within 1.3e-8 before rounding. Beyond that, x^2 is held, so the
// quotient grows past 1 and the clamp makes it exact.
INLINE vec real_tanh(vec x) {
    vec square = smaller(x * x, splat(8.5f * 8.5f));
    vec above = POLYNOMIAL(square, 1.433285469e-8f, 2.129926917e-5f, 3.537071783e-3f, 1.341585382e-1f, 1);
    vec below = POLYNOMIAL(square, 8.171821102e-7f, 3.353761163e-4f, 2.603446553e-2f, 4.674918007e-1f, 1);
    return smaller(larger(x * above / below, splat(-1)), splat(1));
}

// These two follow core/graph/draws.h.
INLINE vec uniform_from(uvec bits) {
    return (__builtin_convertvector((ivec)(bits >> 9), vec) + 0.5f) * 0x1p-23f;
}

INLINE vec normal_from(uvec radius_bits, uvec angle_bits) {
    vec angle = (uniform_from(angle_bits) - 0.5f) * (float)M_PI;
    vec sine = angle * POLYNOMIAL(angle * angle, -1.0f / 39916800, 1.0f / 362880, -1.0f / 5040, 1.0f / 120,
                                  -1.0f / 6, 1);
    return real_sqrt(-2 * real_log(uniform_from(radius_bits))) * sine;
}
