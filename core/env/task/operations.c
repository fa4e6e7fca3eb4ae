#include "core/env/task/operations.h"

#include "core/base/error.h"

#include <math.h>
#include <mujoco/mujoco.h>
#include <string.h>

// Unlike fmin and fmax these pass a NaN on, so that it is reported.
static double lesser(double a, double b) {
    return a < b || isnan(a) ? a : b;
}

static double greater(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

// With the sign of the divisor, as in Python.
static double modulo(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

// A name, a C name, an arity, and the formula over the operands `x`.
#define ELEMENTWISE(X)                                                   \
    X("+", add, 2, (x[0] + x[1]))                                        \
    X("-", subtract, 2, (x[0] - x[1]))                                   \
    X("*", multiply, 2, (x[0] * x[1]))                                   \
    X("/", divide, 2, (x[0] / x[1]))                                     \
    X("%", modulo, 2, modulo(x[0], x[1]))                                \
    X("**", power, 2, x[1] == 2 ? x[0] * x[0] : pow(x[0], x[1]))         \
    X("-", negate, 1, -x[0])                                             \
    X("<", below, 2, x[0] < x[1])                                        \
    X("<=", at_most, 2, x[0] <= x[1])                                    \
    X(">", above, 2, x[0] > x[1])                                        \
    X(">=", at_least, 2, x[0] >= x[1])                                   \
    X("==", equal, 2, x[0] == x[1])                                      \
    X("!=", unequal, 2, x[0] != x[1])                                    \
    X("and", both, 2, x[0] != 0 && x[1] != 0)                            \
    X("or", either, 2, x[0] != 0 || x[1] != 0)                           \
    X("not", deny, 1, x[0] == 0)                                         \
    X("where", where, 3, x[0] != 0 ? x[1] : x[2])                        \
    X("abs", abs, 1, fabs(x[0]))                                         \
    X("sign", sign, 1, isnan(x[0]) ? x[0] : (x[0] > 0) - (x[0] < 0))     \
    X("sqrt", sqrt, 1, sqrt(x[0]))                                       \
    X("square", square, 1, (x[0] * x[0]))                                \
    X("exp", exp, 1, exp(x[0]))                                          \
    X("log", log, 1, log(x[0]))                                          \
    X("sin", sin, 1, sin(x[0]))                                          \
    X("cos", cos, 1, cos(x[0]))                                          \
    X("tan", tan, 1, tan(x[0]))                                          \
    X("asin", asin, 1, asin(x[0]))                                       \
    X("acos", acos, 1, acos(x[0]))                                       \
    X("atan", atan, 1, atan(x[0]))                                       \
    X("atan2", atan2, 2, atan2(x[0], x[1]))                              \
    X("tanh", tanh, 1, tanh(x[0]))                                       \
    X("floor", floor, 1, floor(x[0]))                                    \
    X("ceil", ceil, 1, ceil(x[0]))                                       \
    X("round", round, 1, nearbyint(x[0]))                                \
    X("radians", radians, 1, x[0] * (M_PI / 180))                        \
    X("degrees", degrees, 1, x[0] * (180 / M_PI))                        \
    X("wrap_angle", wrap_angle, 1, modulo(x[0] + M_PI, 2 * M_PI) - M_PI) \
    X("min", min, 2, lesser(x[0], x[1]))                                 \
    X("max", max, 2, greater(x[0], x[1]))                                \
    X("clip", clip, 3, lesser(greater(x[0], x[1]), x[2]))

#define DEFINE_EACH(name, c_name, arity, formula)  \
    static double each_##c_name(const double *x) { \
        return (formula);                          \
    }
ELEMENTWISE(DEFINE_EACH)

// A name, the result for no elements, and the next `total` after the element `x`.
#define REDUCTIONS(X)                    \
    X(sum, 0, total + x)                 \
    X(min, INFINITY, lesser(total, x))   \
    X(max, -INFINITY, greater(total, x)) \
    X(any, 0, total != 0 || x != 0)      \
    X(all, 1, total != 0 && x != 0)

#define DEFINE_WHOLE(name, first, next)                  \
    static double whole_##name(const double *a, int n) { \
        double total = (first);                          \
        for (int i = 0; i < n; i++) {                    \
            double x = a[i];                             \
            total = (next);                              \
        }                                                \
        return total;                                    \
    }
REDUCTIONS(DEFINE_WHOLE)

static double whole_mean(const double *a, int n) {
    return whole_sum(a, n) / n;
}

static double draw_uniform(frl_rng *rng, const double *x) {
    return frl_rng_uniform(rng, x[0], x[1]);
}

static double draw_normal(frl_rng *rng, const double *x) {
    return x[0] + x[1] * frl_rng_normal(rng);
}

static double draw_whole(frl_rng *rng, const double *x) {
    return ceil(x[0]) + floor(frl_rng_uniform(rng, 0, ceil(x[1]) - ceil(x[0])));
}

// Those of one operand get it as `b` too.

static void row_dot(const double *a, const double *b, int n, double *out) {
    *out = 0;
    for (int i = 0; i < n; i++)
        *out += a[i] * b[i];
}

static void row_norm(const double *a, const double *b, int n, double *out) {
    row_dot(a, b, n, out);
    *out = sqrt(*out);
}

static void row_normalize(const double *a, const double *b, int n, double *out) {
    double length = 0;
    row_norm(a, b, n, &length);
    for (int i = 0; i < n; i++)
        out[i] = length == 0 ? 0 : a[i] / length;
}

static void row_cross(const double *a, const double *b, int n, double *out) {
    (void)n;
    mju_cross(out, a, b);
}

static void row_rotate(const double *q, const double *v, int n, double *out) {
    (void)n;
    mju_rotVecQuat(out, v, q);
}

static void row_rotate_inverse(const double *q, const double *v, int n, double *out) {
    row_rotate((double[]){q[0], -q[1], -q[2], -q[3]}, v, n, out);
}

static void row_quat_mul(const double *p, const double *q, int n, double *out) {
    (void)n;
    mju_mulQuat(out, p, q);
}

static void row_quat_inverse(const double *q, const double *b, int n, double *out) {
    (void)b, (void)n;
    mju_negQuat(out, q);
}

static void row_quat_from_rpy(const double *angles, const double *b, int n, double *out) {
    (void)b, (void)n;
    mju_euler2Quat(out, angles, "XYZ");
}

static void row_rpy(const double *q, const double *b, int n, double *out) {
    (void)b, (void)n;
    double matrix[9];
    mju_quat2Mat(matrix, q);
    out[0] = atan2(matrix[7], matrix[8]);
    out[1] = atan2(-matrix[6], hypot(matrix[7], matrix[8]));
    out[2] = atan2(matrix[3], matrix[0]);
}

#define EACH_ROW(name, c_name, arity, formula) {name, arity, .each = each_##c_name},
#define WHOLE_ROW(name, first, next) {#name, 1, .whole = whole_##name},

static const frl_operation OPERATIONS[] = {
    {"mean", 1, .whole = whole_mean},
    {"uniform", 2, .draw = draw_uniform},
    {"normal", 2, .draw = draw_normal},
    {"randint", 2, .draw = draw_whole},
    {"dot", 2, .row = row_dot, .out_width = 1},
    {"norm", 1, .row = row_norm, .out_width = 1},
    {"normalize", 1, .row = row_normalize},
    {"cross", 2, .row = row_cross, .widths = {3, 3}},
    {"rotate", 2, .row = row_rotate, .widths = {4, 3}, .out_width = 3},
    {"rotate_inverse", 2, .row = row_rotate_inverse, .widths = {4, 3}, .out_width = 3},
    {"quat_mul", 2, .row = row_quat_mul, .widths = {4, 4}},
    {"quat_inverse", 1, .row = row_quat_inverse, .widths = {4}},
    {"quat_from_rpy", 1, .row = row_quat_from_rpy, .widths = {3}, .out_width = 4},
    {"rpy", 1, .row = row_rpy, .widths = {4}, .out_width = 3},
    ELEMENTWISE(EACH_ROW) REDUCTIONS(WHOLE_ROW)};

const frl_operation *frl_operation_find(const char *name, int arity) {
    for (size_t i = 0; i < FRL_COUNT(OPERATIONS); i++)
        if (OPERATIONS[i].arity == arity && strcmp(OPERATIONS[i].name, name) == 0)
            return &OPERATIONS[i];
    return NULL;
}

const frl_operation *frl_operation_at(int index) {
    return index < (int)FRL_COUNT(OPERATIONS) ? &OPERATIONS[index] : NULL;
}
