// The ops of core/graph/recurrence.h, a row at a time.
#include "core/graph/recurrence.h"
#include "backends/reference/session.h"

#include <math.h>

typedef struct {
    const frl_reference_session *s;
    const frl_node_def *def;
    frl_node node;
    frl_cell cell;
    int width;
    ptrdiff_t part_cols;
} scan;

static double *part(const scan *c, frl_node trace, int row, int number) {
    return frl_reference_at(c->s, trace, 0, row, 0) + number * c->part_cols;
}

static double input(const scan *c, int which, int row, int number, int unit) {
    return *frl_reference_at(c->s, c->def->inputs[which], 0, row, number * c->width + unit);
}

static double weight(const scan *c, int gate, int unit, int from) {
    return *frl_reference_float(c->s, c->def->states[0], 0, gate * c->width + unit, from);
}

static bool starts_at(const scan *c, int row) {
    return row == 0 || row == c->s->rows || input(c, 2, row, 0, 0) != 0;
}

static double sigmoid(double x) {
    return 1 / (1 + exp(-x));
}

static void step_unit(const scan *c, int row, int unit) {
    const double *before = part(c, c->node, row, frl_trace_before(c->cell));
    double x[FRL_TRACE_GATE_PARTS] = {0};
    double h[FRL_TRACE_GATE_PARTS] = {0};
    for (int gate = 0; gate < frl_cell_gates(c->cell); gate++) {
        x[gate] = input(c, 0, row, gate, unit);
        h[gate] = *frl_reference_float(c->s, c->def->states[1], 0, 0, gate * c->width + unit);
        for (int from = 0; from < c->width; from++)
            h[gate] += weight(c, gate, unit, from) * before[from];
    }

    bool lstm = c->cell == FRL_LSTM;
    double gates[FRL_TRACE_GATE_PARTS] = {sigmoid(x[0] + h[0]), sigmoid(x[1] + h[1])};
    gates[2] = tanh(x[2] + (lstm ? h[2] : gates[0] * h[2]));
    gates[3] = lstm ? sigmoid(x[3] + h[3]) : h[2];
    for (int gate = 0; gate < FRL_TRACE_GATE_PARTS; gate++)
        part(c, c->node, row, frl_trace_gates(c->cell) + gate)[unit] = gates[gate];

    double *after = part(c, c->node, row, FRL_TRACE_AFTER);
    if (lstm) {
        double cell = gates[1] * before[c->part_cols + unit] + gates[0] * gates[2];
        after[unit] = gates[3] * tanh(cell);
        after[c->part_cols + unit] = cell;
    } else {
        after[unit] = (1 - gates[1]) * gates[2] + gates[1] * before[unit];
    }
}

static void step(const scan *c, int row) {
    for (int number = 0; number < frl_cell_states(c->cell); number++)
        for (int unit = 0; unit < c->width; unit++)
            part(c, c->node, row, frl_trace_before(c->cell) + number)[unit] =
                starts_at(c, row) ? input(c, 1, row, number, unit)
                                  : part(c, c->node, row - 1, FRL_TRACE_AFTER + number)[unit];
    for (int unit = 0; unit < c->width; unit++)
        step_unit(c, row, unit);
}

static void step_unit_back(const scan *c, int row, int unit) {
    double dh = input(c, 1, row, 0, unit);
    double carry = 0;
    if (!starts_at(c, row + 1)) {
        carry = part(c, c->node, row + 1, FRL_TRACE_CARRY)[unit];
        for (int gate = 0; gate < frl_cell_gates(c->cell); gate++)
            for (int to = 0; to < c->width; to++)
                dh += part(c, c->node, row + 1, frl_trace_hidden_share(c->cell) + gate)[to] *
                      weight(c, gate, to, unit);
    }

    frl_node trace = c->def->inputs[0];
    ptrdiff_t next = c->part_cols;
    const double *gates = part(c, trace, row, frl_trace_gates(c->cell)) + unit;
    const double *before = part(c, trace, row, frl_trace_before(c->cell)) + unit;
    double *onward = part(c, c->node, row, FRL_TRACE_CARRY) + unit;
    double *dx = part(c, c->node, row, FRL_TRACE_INPUT_SHARE) + unit;
    double candidate = gates[2 * next];
    if (c->cell == FRL_LSTM) {
        double in = gates[0];
        double forget = gates[next];
        double out = gates[3 * next];
        double squashed = tanh(part(c, trace, row, FRL_TRACE_AFTER + 1)[unit]);
        double dc = carry + dh * out * (1 - squashed * squashed);
        dx[0] = dc * candidate * in * (1 - in);
        dx[next] = dc * before[next] * forget * (1 - forget);
        dx[2 * next] = dc * in * (1 - candidate * candidate);
        dx[3 * next] = dh * squashed * out * (1 - out);
        *onward = dc * forget;
    } else {
        double reset = gates[0];
        double update = gates[next];
        double *hidden_share = part(c, c->node, row, frl_trace_hidden_share(c->cell)) + unit;
        dh += carry;
        dx[2 * next] = dh * (1 - update) * (1 - candidate * candidate);
        hidden_share[0] = dx[0] = dx[2 * next] * gates[3 * next] * reset * (1 - reset);
        hidden_share[next] = dx[next] = dh * (before[0] - candidate) * update * (1 - update);
        hidden_share[2 * next] = dx[2 * next] * reset;
        *onward = dh * update;
    }
}

void frl_reference_recurrence_op(frl_reference_session *s, frl_node node) {
    const frl_node_def *def = &s->base.graph->nodes[node.id];
    scan c = {s, def, node, def->layer.cell, def->layer.width, frl_trace_part_cols(def->layer)};
    for (int row = 0; row < s->rows; row++) {
        if (def->op == FRL_OP_RECUR)
            step(&c, row);
        else if (def->op == FRL_OP_RECUR_GRAD)
            for (int unit = 0; unit < c.width; unit++)
                step_unit_back(&c, s->rows - 1 - row, unit);
        else
            for (int col = 0; col < def->shape.cols; col++)
                *frl_reference_at(s, node, 0, row, col) =
                    part(&c, def->inputs[0], row, def->first + col / c.width)[col % c.width];
    }
}
