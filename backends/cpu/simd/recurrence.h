// A step of an LSTM or a GRU, forward and back, and the ways into and out of a trace.
#pragma once

#include "backends/cpu/simd/recurrent_product.h"
#include "backends/cpu/simd/rowwise.h"

static void to_trace(const frl_trace_block *b) {
    ptrdiff_t width = b->layer.width;
    ptrdiff_t part = frl_trace_part_cols(b->layer);
    for (int i = 0; i < b->count; i++)
        for (ptrdiff_t unit = 0; unit < width; unit += LANES)
            transpose_part(b->rows + i * part + unit, b->row_stride, LANES,
                           b->block + (i * width + unit) * LANES, LANES, width - unit);
}

static void from_trace(const frl_trace_block *b) {
    ptrdiff_t width = b->layer.width;
    ptrdiff_t part = frl_trace_part_cols(b->layer);
    for (int i = 0; i < b->count; i++)
        for (ptrdiff_t unit = 0; unit < width; unit += LANES)
            transpose_part(b->block + (i * width + unit) * LANES, LANES, width - unit,
                           b->rows + i * part + unit, b->row_stride, LANES);
}

INLINE vec sigmoid(vec x) {
    return apply(FRL_OP_SIGMOID, x, x, x);
}

INLINE vec sigmoid_slope(vec y) {
    return y * (1 - y);
}

INLINE vec tanh_slope(vec y) {
    return 1 - y * y;
}

// In what follows, a pointer stands at one vector of units in a first part, and `n` leads to the next part.

INLINE vec hidden_share(const packing *p, const float *sums, int gate, ptrdiff_t unit) {
    return load(sums + gate * p->part + unit) + load(p->bias + gate * p->part + unit);
}

INLINE void lstm_forward(const packing *p, float *row, const float *state, const float *sums) {
    ptrdiff_t n = p->part;
    for (ptrdiff_t unit = 0; unit < p->width; unit += LANES) {
        float *gates = row + frl_trace_gates(FRL_LSTM) * n + unit;
        vec input = sigmoid(load(gates) + hidden_share(p, sums, 0, unit));
        vec forget = sigmoid(load(gates + n) + hidden_share(p, sums, 1, unit));
        vec candidate = real_tanh(load(gates + 2 * n) + hidden_share(p, sums, 2, unit));
        vec output = sigmoid(load(gates + 3 * n) + hidden_share(p, sums, 3, unit));
        store(gates, input);
        store(gates + n, forget);
        store(gates + 2 * n, candidate);
        store(gates + 3 * n, output);
        store(row + n + unit, multiply_add(forget, load(state + n + unit), input * candidate));
    }
    // A loop of its own, or each vector would wait for a long chain of results.
    for (ptrdiff_t unit = 0; unit < p->width; unit += LANES) {
        vec output = load(row + (frl_trace_gates(FRL_LSTM) + 3) * n + unit);
        store(row + unit, output * real_tanh(load(row + n + unit)));
    }
}

INLINE void gru_forward(const packing *p, float *row, const float *state, const float *sums) {
    ptrdiff_t n = p->part;
    float *gates = row + frl_trace_gates(FRL_GRU) * n;
    for (ptrdiff_t unit = 0; unit < p->width; unit += LANES, gates += LANES) {
        store(gates, sigmoid(load(gates) + hidden_share(p, sums, 0, unit)));
        store(gates + n, sigmoid(load(gates + n) + hidden_share(p, sums, 1, unit)));
    }
    gates = row + frl_trace_gates(FRL_GRU) * n;
    for (ptrdiff_t unit = 0; unit < p->width; unit += LANES, gates += LANES) {
        vec recalled = hidden_share(p, sums, 2, unit);
        vec candidate = real_tanh(multiply_add(load(gates), recalled, load(gates + 2 * n)));
        store(gates + 2 * n, candidate);
        store(gates + 3 * n, recalled);
        store(row + unit, multiply_add(load(gates + n), load(state + unit) - candidate, candidate));
    }
}

// Another core may have made the row, and the products leave time to fetch it.
INLINE void prefetch_parts(const packing *p, const float *row, int first, int count) {
    for (ptrdiff_t at = first * p->part; row && at < (first + count) * p->part; at += 16)
        __builtin_prefetch(row + at, 1, 2);
}

static void step_forward(frl_scanner *scanner, const frl_sequence_place *places, int count) {
    packing p = packing_of(scanner);
    frl_cell cell = scanner->layer.cell;
    const float *states[FRL_SEQUENCES_AT_ONCE] = {0};
    for (int s = 0; s < count; s++) {
        float *before = places[s].row + frl_trace_before(cell) * p.part;
        states[s] = places[s].previous ? places[s].previous : before;
        for (ptrdiff_t at = 0; places[s].previous && at < frl_cell_states(cell) * p.part; at += LANES)
            store(before + at, load(states[s] + at));
        prefetch_parts(&p, places[s].row, frl_trace_gates(cell), p.gates);
    }
    recurrent_products(scanner, &p, states, count);
    for (int s = 0; s < count; s++) {
        const float *sums = p.sums + s * p.gates * p.part;
        if (cell == FRL_LSTM)
            lstm_forward(&p, places[s].row, states[s], sums);
        else
            gru_forward(&p, places[s].row, states[s], sums);
    }
}

INLINE void lstm_back(float *row, const float *forward, ptrdiff_t n, vec dh, vec carry) {
    const float *gates = forward + frl_trace_gates(FRL_LSTM) * n;
    vec input = load(gates);
    vec forget = load(gates + n);
    vec candidate = load(gates + 2 * n);
    vec output = load(gates + 3 * n);
    vec squashed = real_tanh(load(forward + n));
    vec dc = multiply_add(dh * output, tanh_slope(squashed), carry);

    float *dx = row + FRL_TRACE_INPUT_SHARE * n;
    store(dx, dc * candidate * sigmoid_slope(input));
    store(dx + n, dc * load(forward + (frl_trace_before(FRL_LSTM) + 1) * n) * sigmoid_slope(forget));
    store(dx + 2 * n, dc * input * tanh_slope(candidate));
    store(dx + 3 * n, dh * squashed * sigmoid_slope(output));
    store(row, dc * forget);
}

INLINE void gru_back(float *row, const float *forward, ptrdiff_t n, vec dh) {
    const float *gates = forward + frl_trace_gates(FRL_GRU) * n;
    vec reset = load(gates);
    vec update = load(gates + n);
    vec candidate = load(gates + 2 * n);
    vec d_candidate = dh * (1 - update) * tanh_slope(candidate);
    vec d_reset = d_candidate * load(gates + 3 * n) * sigmoid_slope(reset);
    vec d_update = dh * (load(forward + frl_trace_before(FRL_GRU) * n) - candidate) * sigmoid_slope(update);

    float *dx = row + FRL_TRACE_INPUT_SHARE * n;
    float *hidden = row + frl_trace_hidden_share(FRL_GRU) * n;
    store(dx, d_reset);
    store(dx + n, d_update);
    store(dx + 2 * n, d_candidate);
    store(hidden, d_reset);
    store(hidden + n, d_update);
    store(hidden + 2 * n, d_candidate * reset);
    store(row, dh * update);
}

static void step_back(frl_scanner *scanner, const frl_sequence_place *places, int count) {
    packing p = packing_of(scanner);
    frl_cell cell = scanner->layer.cell;
    const float *later_gates[FRL_SEQUENCES_AT_ONCE] = {0};
    int continuing = 0;
    for (int s = 0; s < count; s++) {
        if (places[s].previous)
            later_gates[continuing++] = places[s].previous + frl_trace_hidden_share(cell) * p.part;
        prefetch_parts(&p, places[s].forward, 1, frl_trace_gates(cell) + FRL_TRACE_GATE_PARTS - 1);
    }
    recurrent_products(scanner, &p, later_gates, continuing);

    const float *sums = p.sums;
    for (const frl_sequence_place *place = places; place < places + count; place++) {
        for (ptrdiff_t unit = 0; unit < p.width; unit += LANES) {
            vec dh = load(place->row + unit);
            for (int gate = 0; place->previous && gate < p.gates; gate++)
                dh += load(sums + gate * p.part + unit);
            vec carry = place->previous ? load(place->previous + unit) : (vec){0};
            if (cell == FRL_LSTM)
                lstm_back(place->row + unit, place->forward + unit, p.part, dh, carry);
            else
                gru_back(place->row + unit, place->forward + unit, p.part, dh + carry);
        }
        sums += place->previous ? p.gates * p.part : 0;
    }
}

static void step_sequences(frl_scanner *scanner, const frl_sequence_place *places, int count) {
    (scanner->backward ? step_back : step_forward)(scanner, places, count);
}
