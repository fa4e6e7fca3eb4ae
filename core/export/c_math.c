// They use float arithmetic only, and never a float's bits, which C and C++ would need different code for.
// Those that follow a layer have no loop or table, so that their callers vectorise.
#include "core/export/c_math.h"

static void write_bounds(frl_c_text text, unsigned functions) {
    if (functions & FRL_C_MIN)
        frl_c_code(text, "static inline float policy_min(float x, float y) {\n"
                         "    return y < x ? y : x;\n"
                         "}\n\n");
    if (functions & FRL_C_MAX)
        frl_c_code(text, "static inline float policy_max(float x, float y) {\n"
                         "    return y > x ? y : x;\n"
                         "}\n\n");
}

static void write_activations(frl_c_text text, unsigned functions) {
    if (functions & (FRL_C_TANH | FRL_C_ELU | FRL_C_EXP))
        frl_c_code(text,
                   "/* exp(x) - 1 for |x| < 0.6, by its series. */\n"
                   "static inline float policy_expm1_small(float x) {\n"
                   "    float sum = 1.0f / 720 + x * (1.0f / 5040 + x * (1.0f / 40320));\n"
                   "    sum = 1.0f / 2 + x * (1.0f / 6 + x * (1.0f / 24 + x * (1.0f / 120 + x * sum)));\n"
                   "    return x + x * x * sum;\n"
                   "}\n\n");
    if (functions & (FRL_C_TANH | FRL_C_ELU))
        frl_c_code(text,
                   "/* exp(x) - 1 for -18 <= x <= 0. If m is that for x, then m (m + 2) is that for 2 x. */\n"
                   "static inline float policy_expm1_negative(float x) {\n"
                   "    float m = policy_expm1_small(x * (1.0f / 32));\n"
                   "    m *= m + 2.0f;\n"
                   "    m *= m + 2.0f;\n"
                   "    m *= m + 2.0f;\n"
                   "    m *= m + 2.0f;\n"
                   "    return m * (m + 2.0f);\n"
                   "}\n\n");
    if (functions & FRL_C_TANH)
        frl_c_code(text, "/* For -9 <= x <= 9, beyond which a float's tanh no longer changes. */\n"
                         "static inline float policy_tanh(float x) {\n"
                         "    const float sign = x < 0.0f ? -1.0f : 1.0f;\n"
                         "    const float m = policy_expm1_negative(-2.0f * sign * x);\n"
                         "    return -sign * m / (m + 2.0f);\n"
                         "}\n\n");
    if (functions & FRL_C_ELU)
        frl_c_code(text, "/* For x >= -18, below which it no longer changes. Without a branch, so that loops "
                         "vectorise. */\n"
                         "static inline float policy_elu(float x) {\n"
                         "    const float negative_part = 0.5f * (x + policy_min(x, -x));\n"
                         "    return policy_max(x, policy_expm1_negative(negative_part));\n"
                         "}\n\n");
}

static void write_exp(frl_c_text text) {
    frl_c_code(
        text,
        "/* exp(x) = 2^k exp(x - k ln 2), with ln 2 in two parts so that the product is exact. */\n"
        "static float policy_exp(float x) {\n"
        "    if (!(x > -104.0f && x < 89.0f))\n"
        "        return x < 0.0f ? 0.0f : x * 3e38f;\n"
        "    const int k = (int)(x * 1.442695f + (x < 0.0f ? -0.5f : 0.5f));\n"
        "    float y = 1.0f + policy_expm1_small(x - (float)k * 0.6933594f + (float)k * 2.1219444e-4f);\n"
        "    for (int i = 0; i < k; i++)\n"
        "        y *= 2.0f;\n"
        "    for (int i = 0; i > k; i--)\n"
        "        y *= 0.5f;\n"
        "    return y;\n"
        "}\n\n");
}

static void write_log(frl_c_text text) {
    frl_c_code(text,
               "/* log(2^k m) = k ln 2 + 2 atanh((m - 1) / (m + 1)), for m near 1. */\n"
               "static float policy_log(float x) {\n"
               "    if (!(x > 0.0f && x <= 3.4028235e38f))\n"
               "        return x > 0.0f ? x : (x >= 0.0f ? -1.0f : 0.0f) / (x * x * 0.0f);\n"
               "    float k = 0.0f;\n"
               "    for (; x > 1.5f; x *= 0.5f)\n"
               "        k += 1.0f;\n"
               "    for (; x < 0.75f; x *= 2.0f)\n"
               "        k -= 1.0f;\n"
               "    const float s = (x - 1.0f) / (x + 1.0f), q = s * s;\n"
               "    const float rest = q * (2.0f / 3 + q * (2.0f / 5 + q * (2.0f / 7 + q * (2.0f / 9))));\n"
               "    return k * 0.6931472f + (2.0f * s + s * rest);\n"
               "}\n\n");
}

static void write_sqrt(frl_c_text text) {
    frl_c_code(text, "/* sqrt(4^k m) = 2^k sqrt(m), by Newton's method for m near 1. */\n"
                     "static float policy_sqrt(float x) {\n"
                     "    if (!(x > 0.0f && x <= 3.4028235e38f))\n"
                     "        return x >= 0.0f ? x : 0.0f / (x * 0.0f);\n"
                     "    float scale = 1.0f, root = 1.0f;\n"
                     "    for (; x > 2.0f; x *= 0.25f)\n"
                     "        scale *= 2.0f;\n"
                     "    for (; x < 0.5f; x *= 4.0f)\n"
                     "        scale *= 0.5f;\n"
                     "    for (int i = 0; i < 4; i++)\n"
                     "        root = 0.5f * (root + x / root);\n"
                     "    return scale * root;\n"
                     "}\n\n");
}

static void write_round(frl_c_text text) {
    frl_c_code(text,
               "/* The nearest whole number, with ties to even. From 2^23 on, every float is whole. */\n"
               "static float policy_round(float x) {\n"
               "    const float size = x < 0.0f ? -x : x;\n"
               "    if (!(size < 8388608.0f))\n"
               "        return x;\n"
               "    long whole = (long)size;\n"
               "    const float rest = size - (float)whole;\n"
               "    if (rest > 0.5f || (rest >= 0.5f && (whole & 1)))\n"
               "        whole++;\n"
               "    return (float)(x < 0.0f ? -whole : whole);\n"
               "}\n\n");
}

void frl_c_write_math(frl_c_text text, unsigned functions) {
    write_bounds(text, functions);
    write_activations(text, functions);
    if (functions & FRL_C_EXP)
        write_exp(text);
    if (functions & FRL_C_LOG)
        write_log(text);
    if (functions & FRL_C_SQRT)
        write_sqrt(text);
    if (functions & FRL_C_ROUND)
        write_round(text);
}
