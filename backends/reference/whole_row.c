// The ops whose result at one column depends on the rest of the row, or on the row's key.
#include "backends/reference/session.h"
#include "core/graph/draws.h"

#include <math.h>

static double dropout(const frl_node_def *def, const double *x, const double *key, int member, int col) {
    uint64_t bits = (uint64_t)(uint32_t)(int32_t)key[1] << 32 | (uint32_t)(int32_t)key[0];
    double rate = def->values[0];
    return frl_draw_dropped(bits, member * def->shape.cols + col, rate) ? 0 : x[col] / (1 - rate);
}

static double mean_of(const double *x, int cols) {
    double sum = 0;
    for (int i = 0; i < cols; i++)
        sum += x[i];
    return sum / cols;
}

static double covariance(const double *x, const double *y, int cols) {
    double x_mean = mean_of(x, cols);
    double sum = 0;
    for (int i = 0; i < cols; i++)
        sum += (x[i] - x_mean) * (x == y ? x[i] - x_mean : y[i]);
    return sum / cols;
}

static double standardized(const frl_node_def *def, const double *x, const double *dy, int col) {
    int cols = def->shape.cols;
    double std = sqrt(covariance(x, x, cols) + def->values[0]);
    double z = (x[col] - mean_of(x, cols)) / std;
    if (def->op == FRL_OP_STANDARDIZE)
        return z;
    return (dy[col] - mean_of(dy, cols) - z * covariance(x, dy, cols) / std) / std;
}

// The least element that more than `rank` elements do not exceed.
static double ranked(const frl_reference_session *s, frl_node x, int row, int rank) {
    frl_shape shape = frl_shape_of(s->base.graph, x);
    int count = shape.members * shape.cols;
    double least = INFINITY;
    for (int i = 0; i < count; i++) {
        double candidate = *frl_reference_at(s, x, i / shape.cols, row, i % shape.cols);
        if (isnan(candidate))
            return candidate;
        int within = 0;
        for (int j = 0; candidate < least && j < count; j++)
            within += *frl_reference_at(s, x, j / shape.cols, row, j % shape.cols) <= candidate;
        least = within > rank ? candidate : least;
    }
    return least;
}

static double quantile_huber(const frl_node_def *def, double quantile, int col, const double *targets,
                             int count) {
    double level = (col + 0.5) / def->shape.cols;
    double sum = 0;
    for (int i = 0; i < count; i++) {
        double error = targets[i] - quantile;
        double loss = fabs(error) > 1 ? fabs(error) - 0.5 : error * error / 2;
        double slope = fabs(error) > 1 ? copysign(1, -error) : -error;
        sum += (error < 0 ? 1 - level : level) * (def->op == FRL_OP_QUANTILE_LOSS ? loss : slope);
    }
    return sum / count;
}

double frl_reference_whole_row(const frl_reference_session *s, const frl_node_def *def, int member, int row,
                               int col) {
    const double *x = frl_reference_at(s, def->inputs[0], member, row, 0);
    const double *y = def->inputs[1].id ? frl_reference_at(s, def->inputs[1], member, row, 0) : x;
    switch (def->op) {
    case FRL_OP_DROPOUT: return dropout(def, x, y, member, col);
    case FRL_OP_STANDARDIZE:
    case FRL_OP_STANDARDIZE_GRAD: return standardized(def, x, y, col);
    case FRL_OP_SORT: return ranked(s, def->inputs[0], row, col);
    default: return quantile_huber(def, x[col], col, y, frl_shape_of(s->base.graph, def->inputs[1]).cols);
    }
}
