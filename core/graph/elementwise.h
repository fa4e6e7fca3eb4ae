// The arithmetic of every element-wise op, written once for all backends: X(OP, name, inputs, result).
//
// The inputs are a, b and c. A backend supplies their type (a double, a SIMD vector, a GPU's float) and
//   number(x)  choose(condition, x, y)  smaller(x, y)  larger(x, y)  and  real_sqrt, _exp, _log, _tanh.
// smaller and larger give x when either is NaN, so that a clamp does not hide a NaN.
// An activation's gradient takes the incoming gradient (a) and the activation's own output (b).
#pragma once

// clang-format off
#define FRL_ELEMENTWISE_OPS(X)                                                                 \
    X(COPY,            "copy",            1, a)                                                \
    X(NEG,             "neg",             1, -a)                                               \
    X(ADD,             "add",             2, a + b)                                            \
    X(SUB,             "sub",             2, a - b)                                            \
    X(MUL,             "mul",             2, a * b)                                            \
    X(DIV,             "div",             2, a / b)                                            \
    X(MIN,             "min",             2, smaller(a, b))                                    \
    X(MAX,             "max",             2, larger(a, b))                                     \
    X(SQRT,            "sqrt",            1, real_sqrt(a))                                     \
    X(EXP,             "exp",             1, real_exp(a))                                      \
    X(LOG,             "log",             1, real_log(a))                                      \
    X(SIGMOID,         "sigmoid",         1, number(1) / (number(1) + real_exp(-a)))           \
    X(AT_MOST,         "at_most",         2, choose(a <= b, number(1), number(0)))             \
    X(EQUAL,           "equal",           2, choose(a == b, number(1), number(0)))             \
    X(SELECT,          "select",          3, choose(a != number(0), b, c))                     \
    X(RELU,            "relu",            1, larger(a, number(0)))                             \
    X(RELU_GRAD,       "relu_grad",       2, choose(b > number(0), a, number(0)))              \
    X(TANH,            "tanh",            1, real_tanh(a))                                     \
    X(TANH_GRAD,       "tanh_grad",       2, a * (number(1) - b * b))                          \
    X(ELU,             "elu",             1, choose(a > number(0), a, real_exp(a) - number(1))) \
    X(ELU_GRAD,        "elu_grad",        2, choose(b > number(0), a, a * (b + number(1))))    \
    X(LEAKY_RELU,      "leaky_relu",      1, choose(a > number(0), a, a * number(0.01)))       \
    X(LEAKY_RELU_GRAD, "leaky_relu_grad", 2, choose(b > number(0), a, a * number(0.01)))
// clang-format on
