// Times the Nature CNN on 4 x 84 x 84 bytes: each step of an update, whole updates, and acting.
//
//     bench_images [ROWS [VARIANT]]
//
// The steps are those of one thread with ROWS rows, 128 by default, in its CPU time. All figures are the best
// of several runs. GFLOP/s count a direct convolution's arithmetic, so Winograd's method can pass the peak.
// A VARIANT such as avx2 leaves out the others.
#include "core/graph/images.h"
#include "backends/backends.h"
#include "backends/cpu/variants.h"
#include "core/base/clock.h"
#include "core/nn/adam.h"
#include "core/nn/fill.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RUNS = 12, STORED_ROWS = 1024, ACTING_ROWS = 64, FEATURES = 512, ACTIONS = 6, MOST_TASKS = 256 };

static const frl_image frames = {4, 1, 84, 84, false};
static const struct {
    int filters;
    frl_window window;
} layers[] = {{32, {8, 4}}, {64, {4, 2}}, {64, {3, 1}}};

// The bias is the next state.
static frl_state declare_layer(frl_graph *g, int ins, int outs, frl_fill_kind kind) {
    frl_fill fill = {kind, .scale = kind == FRL_FILL_ORTHOGONAL ? M_SQRT2 : sqrt(6.0 / ins)};
    frl_state weights = frl_add_state(
        g, (frl_state_def){.rows = outs, .cols = ins, .weights = true, .fill = fill}, "%d to %d", ins, outs);
    frl_add_state(g, (frl_state_def){.cols = outs, .weights = true}, "bias %d", weights.id);
    return weights;
}

static frl_node linear(frl_graph *g, frl_node x, int outs, frl_fill_kind fill) {
    frl_state weights = declare_layer(g, frl_shape_of(g, x).cols, outs, fill);
    return frl_linear(g, x, weights, frl_state_after(weights, 1));
}

static void build(frl_graph *g, int rows, bool training, frl_fill_kind fill) {
    frl_state_def stored = {.rows = training ? STORED_ROWS : rows,
                            .cols = frames.frames * frl_frame_floats(frames),
                            .fill = {FRL_FILL_UNIFORM, .scale = 1}};
    frl_state table = frl_add_state(g, stored, "frames");
    frl_begin(g, "network", rows);
    frl_node index = training ? frl_shuffled_index(g, STORED_ROWS) : (frl_node){0};
    frl_state first = {g->state_count};
    frl_node x = frl_pixels(g, table, index, 0, frames, 1.0 / 255);
    frl_image image = frl_planar(frames);
    for (size_t i = 0; i < FRL_COUNT(layers); i++) {
        frl_window window = layers[i].window;
        frl_state weights =
            declare_layer(g, image.channels * window.size * window.size, layers[i].filters, fill);
        x = frl_unary(g, FRL_OP_RELU,
                      frl_convolve(g, x, image, window, weights, frl_state_after(weights, 1)));
        image = frl_convolved(image, window, layers[i].filters);
    }
    x = linear(g, frl_unary(g, FRL_OP_RELU, linear(g, x, FEATURES, fill)), ACTIONS, fill);
    if (training)
        frl_minimize(g, frl_adam_create(g, frl_params_since(g, first), 1e-5, 0.5),
                     frl_mean(g, frl_square(g, x)), frl_constant(g, 1e-6));
    else
        frl_scatter(g, frl_add_state(g, (frl_state_def){.rows = rows, .cols = ACTIONS}, "logits"), x);
}

// With no threads, the network only acts.
static frl_session *open_network(const frl_backend *backend, int rows, int threads, frl_fill_kind fill) {
    frl_error error;
    frl_graph *g = frl_graph_create(1, &error);
    if (g)
        build(g, rows, threads > 0, fill);
    frl_session *session =
        g ? frl_open(backend, g, (frl_session_options){threads, .training = threads > 0}, &error) : NULL;
    if (!session || !frl_fill_states(session, (frl_canceller){0}, &error)) {
        fprintf(stderr, "%s\n", error.message);
        exit(1); // NOLINT(concurrency-mt-unsafe)
    }
    return session;
}

static void close_network(frl_session *session) {
    frl_graph *g = (frl_graph *)session->graph;
    frl_close(session);
    frl_graph_destroy(g);
}

static double best_seconds(frl_session *session, int rows, double (*clock)(void)) {
    double best = INFINITY;
    for (int run = 0; run < RUNS; run++) {
        double start = clock();
        frl_run(session, (frl_program){1}, 0, rows);
        best = fmin(best, clock() - start);
    }
    return best;
}

static double flop_per_row(const frl_graph *g, const frl_node_def *def) {
    const frl_state_def *weights = &g->states[def->states[0].id];
    if (!frl_op_is(def->op, FRL_IS_PRODUCT | FRL_WRITES_GRADIENT))
        return 0;
    int64_t positions = def->window.size ? frl_image_pixels(frl_convolved(def->image, def->window, 1)) : 1;
    return 2.0 * (double)positions * (double)frl_state_items(weights);
}

// The program's own tasks, which timed_task stands in for.
static struct {
    frl_cpu_work *work;
    double best;
} timed[MOST_TASKS];
static int next_task;

static void timed_task(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    while (slice->program->tasks[next_task].step != step)
        next_task = (next_task + 1) % slice->program->phase_starts[slice->program->phase_count];
    double start = frl_thread_seconds();
    timed[next_task].work(slice, step);
    timed[next_task].best = fmin(timed[next_task].best, frl_thread_seconds() - start);
    next_task = (next_task + 1) % slice->program->phase_starts[slice->program->phase_count];
}

static void print_step(const char *name, const char *weights, double seconds, double flop) {
    printf("  %-18s %-12s %8.3f ms", name, weights, 1e3 * seconds);
    if (flop > 0)
        printf(" %7.1f GFLOP/s", 1e-9 * flop / seconds);
    printf("\n");
}

// Gives the arithmetic of one row.
static double time_steps(frl_session *session, int rows) {
    const frl_graph *g = session->graph;
    frl_cpu_program *program = &((frl_cpu_session *)session)->programs[1];
    int first = program->phase_starts[1];
    int end = FRL_MIN(MOST_TASKS, program->phase_starts[program->phase_count]);
    for (int i = next_task = first; i < end; i++) {
        timed[i].work = program->tasks[i].work;
        timed[i].best = INFINITY;
        program->tasks[i].work = timed_task;
    }
    best_seconds(session, rows, frl_thread_seconds);

    double seconds = 0;
    double flop = 0;
    for (int i = first; i < end; i++) {
        const frl_node_def *def = &program->tasks[i].step->step->def;
        program->tasks[i].work = timed[i].work;
        seconds += timed[i].best;
        flop += flop_per_row(g, def);
        if (timed[i].best > 2e-5)
            print_step(frl_op_describe(def->op)->name,
                       flop_per_row(g, def) > 0 ? g->states[def->states[0].id].name : "", timed[i].best,
                       rows * flop_per_row(g, def));
    }
    print_step("all steps", "", seconds, rows * flop);
    return flop;
}

static void time_variant(const frl_backend *backend, int rows) {
    static const int updates[][2] = {{256, 2}, {32, 2}, {32, 1}};
    static const int acting_rows[] = {1, 4, 8, 16};
    printf("%s, %d rows\n", backend->name, rows);
    frl_session *session = open_network(backend, rows, 1, FRL_FILL_UNIFORM);
    double flop = time_steps(session, rows);
    close_network(session);

    char name[32];
    for (size_t i = 0; i < FRL_COUNT(updates); i++) {
        session = open_network(backend, updates[i][0], updates[i][1], FRL_FILL_UNIFORM);
        snprintf(name, sizeof name, "update of %d", updates[i][0]);
        print_step(name, updates[i][1] > 1 ? "two threads" : "one thread",
                   best_seconds(session, updates[i][0], frl_now_seconds), updates[i][0] * flop);
        close_network(session);
    }
    session = open_network(backend, ACTING_ROWS, 0, FRL_FILL_UNIFORM);
    for (size_t i = 0; i < FRL_COUNT(acting_rows); i++) {
        snprintf(name, sizeof name, "acting on %d", acting_rows[i]);
        print_step(name, "", best_seconds(session, acting_rows[i], frl_thread_seconds), 0);
    }
    close_network(session);
}

int main(int argc, char **argv) {
    int rows = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 128;
    if (rows < 1 || rows > STORED_ROWS) {
        fprintf(stderr, "ROWS must be from 1 to %d\n", STORED_ROWS);
        return 2;
    }
    frl_backends_init();
    for (int v = 0; frl_cpu_variant_at(v); v++)
        if (argc < 3 || strstr(frl_cpu_variant_at(v)->name, argv[2]))
            time_variant(frl_cpu_variant_at(v), rows);
    double start = frl_thread_seconds();
    close_network(open_network(frl_cpu_backend(), 1, 0, FRL_FILL_ORTHOGONAL));
    printf("orthogonal first weights: %.0f ms\n", 1e3 * (frl_thread_seconds() - start));
    return 0;
}
