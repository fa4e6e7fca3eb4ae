// The ops that change state.
#include "backends/reference/session.h"
#include "core/graph/draws.h"

#include <math.h>
#include <string.h>

static size_t items(const frl_reference_session *s, frl_state state) {
    return frl_state_items(&s->base.graph->states[state.id]);
}

static float *floats(const frl_reference_session *s, frl_state first, int offset) {
    return s->states[first.id + offset];
}

static void store(frl_reference_session *s, const frl_node_def *def) {
    frl_shape shape = frl_shape_of(s->base.graph, def->inputs[0]);
    for (int member = 0; member < shape.members; member++)
        for (int row = 0; row < (shape.batched ? s->rows : 1); row++)
            for (int col = 0; col < shape.cols; col++)
                *frl_reference_float(s, def->states[0], member, shape.batched ? s->first_row + row : 0,
                                     def->first + col) =
                    (float)*frl_reference_at(s, def->inputs[0], member, row, col);
}

static void scan_back(frl_reference_session *s, const frl_node_def *def) {
    float *sums = floats(s, def->states[0], 0);
    const float *decays = floats(s, def->states[1], 0);
    for (int i = (int)items(s, def->states[0]) - def->count - 1; i >= 0; i--)
        sums[i] = (float)(sums[i] + (double)decays[i] * sums[i + def->count]);
}

double *frl_reference_start_gradient(frl_reference_session *s, const frl_node_def *def, int which) {
    double *gradient = s->gradients[def->states[which].id];
    if (!def->accumulate[which])
        memset(gradient, 0, items(s, def->states[which]) * sizeof *gradient);
    return gradient;
}

static void linear_gradient(frl_reference_session *s, const frl_node_def *def) {
    const frl_state_def *layer = &s->base.graph->states[def->states[0].id];
    double *weights = frl_reference_start_gradient(s, def, 0);
    double *bias = frl_reference_start_gradient(s, def, 1);
    for (int member = 0; member < layer->members; member++)
        for (int row = 0; row < s->rows; row++) {
            const double *x = frl_reference_at(s, def->inputs[0], member, row, 0);
            const double *dy = frl_reference_at(s, def->inputs[1], member, row, 0);
            for (int out = 0; out < layer->rows; out++) {
                double *dw = weights + frl_reference_index(s, def->states[0], member, out, 0);
                for (int in = 0; in < layer->cols; in++)
                    dw[in] += dy[out] * x[in];
                bias[frl_reference_index(s, def->states[1], member, 0, out)] += dy[out];
            }
        }
}

static void read_gradient(frl_reference_session *s, const frl_node_def *def) {
    double *gradient = frl_reference_start_gradient(s, def, 0);
    frl_shape shape = frl_shape_of(s->base.graph, def->inputs[0]);
    for (int member = 0; member < shape.members; member++)
        for (int row = 0; row < (shape.batched ? s->rows : 1); row++)
            for (int col = 0; col < shape.cols; col++)
                gradient[member * shape.cols + col] += *frl_reference_at(s, def->inputs[0], member, row, col);
}

static double clipping_factor(const frl_reference_session *s, const frl_node_def *def) {
    double squares = 0;
    for (int p = 0; p < def->count; p++) {
        frl_state param = frl_state_after(def->states[FRL_ADAM_PARAMS], p);
        for (size_t i = 0; i < items(s, param); i++)
            squares += s->gradients[param.id][i] * s->gradients[param.id][i];
    }
    return def->values[FRL_MAX_NORM] > 0 ? fmin(1, def->values[FRL_MAX_NORM] / (sqrt(squares) + 1e-6)) : 1;
}

static void adam(frl_reference_session *s, const frl_node_def *def) {
    double rate = s->values[def->inputs[0].id][0];
    double step = s->values[def->inputs[1].id][0];
    double beta1 = def->values[FRL_BETA1];
    double beta2 = def->values[FRL_BETA2];
    double clip = clipping_factor(s, def);
    double mean_bias = 1 - pow(beta1, step);
    double square_bias = 1 - pow(beta2, step);
    for (int p = 0; p < def->count; p++) {
        frl_state param = frl_state_after(def->states[FRL_ADAM_PARAMS], p);
        float *weights = floats(s, param, 0);
        float *means = floats(s, def->states[FRL_ADAM_MEANS], p);
        float *squares = floats(s, def->states[FRL_ADAM_SQUARES], p);
        for (size_t i = 0; i < items(s, param); i++) {
            double gradient = clip * s->gradients[param.id][i];
            double mean = beta1 * means[i] + (1 - beta1) * gradient;
            double square = beta2 * squares[i] + (1 - beta2) * gradient * gradient;
            weights[i] = (float)(weights[i] - rate * mean / mean_bias /
                                                  (sqrt(square / square_bias) + def->values[FRL_EPSILON]));
            means[i] = (float)mean;
            squares[i] = (float)square;
        }
    }
}

static void rmsprop(frl_reference_session *s, const frl_node_def *def) {
    double rate = s->values[def->inputs[0].id][0];
    double decay = def->values[FRL_BETA2];
    double clip = clipping_factor(s, def);
    for (int p = 0; p < def->count; p++) {
        frl_state param = frl_state_after(def->states[0], p);
        float *weights = floats(s, param, 0);
        float *squares = floats(s, def->states[1], p);
        for (size_t i = 0; i < items(s, param); i++) {
            double gradient = clip * s->gradients[param.id][i];
            double square = decay * squares[i] + (1 - decay) * gradient * gradient;
            double root = sqrt(square + def->values[FRL_INNER_EPSILON]);
            weights[i] = (float)(weights[i] - rate * gradient / (root + def->values[FRL_EPSILON]));
            squares[i] = (float)square;
        }
    }
}

static void polyak(frl_reference_session *s, const frl_node_def *def) {
    double tau = def->values[FRL_TAU];
    for (int p = 0; p < def->count; p++) {
        float *targets = floats(s, def->states[0], p);
        const float *sources = floats(s, def->states[1], p);
        for (size_t i = 0; i < items(s, frl_state_after(def->states[0], p)); i++)
            targets[i] = (float)((1 - tau) * targets[i] + tau * sources[i]);
    }
}

static void draw_members(frl_reference_session *s, const frl_node_def *def) {
    uint64_t key = frl_run_key(def, s->program, *(const int64_t *)s->states[s->program->runs.id]);
    int members = s->base.graph->states[def->states[1].id].members;
    for (int p = 0; p < def->count; p++) {
        size_t size = items(s, frl_state_after(def->states[1], p)) / members;
        for (int m = 0; m < s->base.graph->states[def->states[0].id].members; m++)
            memcpy(floats(s, def->states[0], p) + m * size,
                   floats(s, def->states[1], p) + frl_permute(key, m, members) * size, size * sizeof(float));
    }
}

void frl_reference_effect(frl_reference_session *s, const frl_node_def *def) {
    switch (def->op) {
    case FRL_OP_SCAN_BACK: scan_back(s, def); break;
    case FRL_OP_LINEAR_GRAD: linear_gradient(s, def); break;
    case FRL_OP_READ_GRAD: read_gradient(s, def); break;
    case FRL_OP_ADAM: adam(s, def); break;
    case FRL_OP_RMSPROP: rmsprop(s, def); break;
    case FRL_OP_STOP_IF: break; // the run itself looks at it
    case FRL_OP_DRAW_MEMBERS: draw_members(s, def); break;
    case FRL_OP_POLYAK: polyak(s, def); break;
    case FRL_OP_DEAL:
    case FRL_OP_TREE_ADMIT:
    case FRL_OP_TREE_DRAW:
    case FRL_OP_TREE_UPDATE: frl_reference_sampling_effect(s, def); break;
    default: store(s, def); break;
    }
}
