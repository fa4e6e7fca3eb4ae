// Times a whole update (forward, back and Adam) of an actor's and a critic's recurrent layer, in CPU time on
// one thread. First one sequence of growing length, and then the shapes of usual minibatches.
//
//     bench_recurrence [lstm|gru WIDTH SEQUENCES STEPS]
#include "backends/backends.h"
#include "backends/cpu/session.h"
#include "core/nn/adam.h"
#include "core/nn/fill.h"
#include "core/nn/rnn.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { INPUTS = 4 };

typedef struct {
    frl_cell cell;
    int width, sequences, steps;
} workload;

static frl_node random_rows(frl_graph *g, const char *name, int rows, int cols) {
    frl_state_def def = {.rows = rows, .cols = cols, .fill = {FRL_FILL_UNIFORM, .scale = 1}};
    return frl_rows(g, frl_add_state(g, def, "%s", name));
}

static frl_program build_update(frl_graph *g, workload w, int rows, frl_state starts) {
    frl_recurrence_settings settings = {w.cell, w.width, .layers = 1};
    frl_rnn actor = frl_rnn_create(g, "actor", INPUTS, settings);
    frl_rnn critic = frl_rnn_create(g, "critic", INPUTS, settings);
    frl_adam adam = frl_adam_create(g, frl_params_since(g, actor.params.first), 1e-5, 0.5);

    frl_program update = frl_begin(g, "update", rows);
    frl_node x = random_rows(g, "x", rows, INPUTS);
    frl_node initial = random_rows(g, "initial", rows, actor.state_size);
    frl_node first = frl_rnn_scan(g, actor, x, initial, frl_rows(g, starts)).output;
    frl_node second = frl_rnn_scan(g, critic, x, initial, frl_rows(g, starts)).output;
    frl_minimize(g, adam, frl_mse(g, first, second), frl_constant(g, 1e-6));
    return update;
}

static double cpu_seconds(void) {
    return (double)clock() / CLOCKS_PER_SEC;
}

static double best_seconds(frl_session *session, frl_program update, int rows) {
    int runs = FRL_CEIL_DIV(500, rows);
    double best = 1e9;
    double end = cpu_seconds() + 0.3;
    for (int trial = 0; trial < 4 || cpu_seconds() < end; trial++) {
        double start = cpu_seconds();
        for (int run = 0; run < runs; run++)
            frl_run(session, update, 0, rows);
        double seconds = (cpu_seconds() - start) / runs;
        best = FRL_MIN(best, seconds);
    }
    return best;
}

static bool measure(frl_graph *g, workload w, frl_error *error) {
    int rows = w.sequences * w.steps;
    frl_state starts = frl_add_state(g, (frl_state_def){.rows = rows, .cols = 1}, "starts");
    frl_program update = build_update(g, w, rows, starts);
    frl_session *session = frl_open(frl_cpu_backend(), g, (frl_session_options){.training = true}, error);
    bool ready = session && frl_fill_states(session, (frl_canceller){0}, error);
    if (ready) {
        for (int row = 0; row < rows; row += w.steps)
            frl_upload_rows(session, starts, row, 1, (float[]){1});
        double seconds = best_seconds(session, update, rows);
        double kilobytes = (double)((frl_cpu_session *)session)->arena.bytes * 1e-3;
        printf("%4s %6d %10d %6d %6d %12.1f %8.2f %10.0f %8.1f\n", w.cell == FRL_LSTM ? "lstm" : "gru",
               w.width, w.sequences, w.steps, g->node_count - 1, seconds * 1e6, seconds * 1e6 / rows,
               kilobytes, kilobytes / rows);
    }
    frl_close(session);
    return ready;
}

static bool run(workload w) {
    frl_error error;
    frl_graph *g = frl_graph_create(1, &error);
    bool measured = g && measure(g, w, &error);
    if (!measured)
        fprintf(stderr, "%s\n", error.message);
    frl_graph_destroy(g);
    return measured;
}

static int count_of(const char *text) {
    long count = strtol(text, NULL, 10);
    return (int)FRL_MIN(FRL_MAX(count, 1), 30000);
}

int main(int argc, char **argv) {
    static const int shapes[][3] = {{64, 1, 10}, {64, 1, 100},  {64, 1, 1000}, {64, 1, 10000}, {64, 1, 128},
                                    {64, 8, 16}, {128, 2, 128}, {256, 1, 128}, {256, 8, 5},    {256, 128, 1}};
    frl_backends_init();
    printf("%s\ncell  width  sequences  steps  nodes    update us  us/step  memory KB  KB/step\n",
           frl_backend_name(frl_cpu_backend()));
    if (argc == 5)
        return !run((workload){strcmp(argv[1], "gru") == 0 ? FRL_GRU : FRL_LSTM, count_of(argv[2]),
                               count_of(argv[3]), count_of(argv[4])});
    for (int cell = FRL_LSTM; cell <= FRL_GRU; cell++)
        for (size_t i = 0; i < FRL_COUNT(shapes); i++)
            if (!run((workload){(frl_cell)cell, shapes[i][0], shapes[i][1], shapes[i][2]}))
                return 1;
    return 0;
}
