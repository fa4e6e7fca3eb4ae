// Times replay on one thread, with HalfCheetah's sizes: adding a step, and a batch of 256 with a step added
// before it. A prioritised batch includes its new priorities. Mapped files go in the working directory,
// and a size beyond memory is timed only in them.
//
//     bench_replay [--batches N] [ITEMS]...
//
// With a fixed number of batches, the difference between two runs gives their count of instructions.
#include "core/replay/replay.h"

#include "backends/backends.h"
#include "core/base/clock.h"
#include "core/base/system.h"
#include "core/graph/build.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { OBSERVATIONS = 17, ACTIONS = 6, BATCH = 256, EPISODE_STEPS = 1000, REPEATS = 5 };
enum { MOST_ITEM_BYTES = 128 };

typedef struct {
    frl_session *session;
    frl_replay replay;
    frl_program program;
} bench;

// The sum of a row stands for the networks: it keeps every part of the batch in use.
static void build(bench *b, frl_graph *g, const frl_settings *settings) {
    frl_spaces spaces = {OBSERVATIONS, .action = {FRL_ACTION_BOX, .size = ACTIONS}};
    b->replay = frl_replay_declare(g, &spaces, settings,
                                   frl_replay_size_for(settings->buffer_size, spaces.observation_size));
    frl_state remaining = frl_add_state(g, (frl_state_def){.cols = 1}, "remaining");
    b->program = frl_begin(g, "sample", BATCH);
    frl_normalizer normalizer = frl_normalizer_declare(g, settings, &spaces);
    frl_batch batch = frl_replay_sample(g, &b->replay, &normalizer, remaining);
    frl_node parts[] = {batch.obs.for_critic, batch.next_obs.for_critic, batch.action, batch.discount,
                        batch.weight};
    frl_node sum = batch.reward;
    for (size_t i = 0; i < FRL_COUNT(parts) && parts[i].id; i++)
        sum = frl_add(g, sum, frl_slice(g, parts[i], 0, 1));
    frl_scatter(g, frl_add_state(g, (frl_state_def){.rows = BATCH, .cols = 1}, "sums"), sum);
    frl_sampler_prioritize(g, &b->replay.sampler, batch.reward);
}

static void add_step(bench *b) {
    int64_t age = b->replay.stored.end % EPISODE_STEPS;
    float observation[OBSERVATIONS] = {(float)age};
    float next_observation[OBSERVATIONS] = {(float)age + 1};
    frl_replay_add(&b->replay, b->session,
                   &(frl_transition){0, observation, observation, next_observation,
                                     .reward = (float)age / EPISODE_STEPS,
                                     .ended = age == EPISODE_STEPS - 1});
}

static void take_batch(bench *b) {
    add_step(b);
    frl_run(b->session, b->program, 0, BATCH);
}

static double seconds_each(bench *b, void (*work)(bench *), int64_t count) {
    double start = frl_now_seconds();
    for (int64_t i = 0; i < count; i++)
        work(b);
    return (frl_now_seconds() - start) / (double)count;
}

static bool measure(const frl_settings *settings, int batches, frl_error *error) {
    static const char *const samplers[] = {"uniform", "without_replacement", "prioritized"};
    frl_graph *g = frl_graph_create(1, error);
    if (!g)
        return false;
    bench b;
    build(&b, g, settings);
    frl_arena arena = {0};
    frl_replay_allocate(&b.replay, &arena);
    b.session = frl_open(frl_cpu_backend(), g,
                         (frl_session_options){.training = true, .scratch_directory = "."}, error);
    if (b.session) {
        double add = seconds_each(&b, add_step, settings->buffer_size);
        double batch = INFINITY;
        for (int repeat = 0; repeat < REPEATS; repeat++)
            batch = fmin(batch, seconds_each(&b, take_batch, FRL_CEIL_DIV(batches, REPEATS)));
        printf("%10lld  %-7s  %-19s  %7d  %10.1f  %9.0f\n", (long long)settings->buffer_size,
               settings->replay_storage == FRL_MMAP ? "mmap" : "memory", samplers[settings->replay_sampler],
               settings->return_steps, batch * 1e6, add * 1e9);
    }
    frl_close(b.session);
    frl_arena_free(&arena);
    frl_graph_destroy(g);
    return b.session != NULL;
}

static bool measure_all(const char *items, int batches, frl_error *error) {
    static const int kinds[][2] = {
        {FRL_UNIFORM, 1}, {FRL_UNIFORM, 3}, {FRL_WITHOUT_REPLACEMENT, 1}, {FRL_PRIORITIZED, 1}};
    double size = strtod(items, NULL);
    if (!(size >= 1 && size <= FRL_MAX_BUFFER_SIZE) || batches < 1)
        return frl_fail(error, FRL_BAD_INPUT, "usage: bench_replay [--batches N] [ITEMS]...");
    frl_settings settings = {.n_envs = 1,
                             .gamma = 0.99,
                             .batch_size = BATCH,
                             .buffer_size = (int64_t)size,
                             .prioritized_replay_alpha = 0.6,
                             .prioritized_replay_eps = 1e-6};
    bool fits_memory = size * MOST_ITEM_BYTES < (double)frl_system_memory_bytes();
    for (size_t i = fits_memory ? 0 : FRL_COUNT(kinds); i < 2 * FRL_COUNT(kinds); i++) {
        settings.replay_storage = i < FRL_COUNT(kinds) ? FRL_MEMORY : FRL_MMAP;
        settings.replay_sampler = (frl_replay_sampler)kinds[i % FRL_COUNT(kinds)][0];
        settings.return_steps = kinds[i % FRL_COUNT(kinds)][1];
        if (!measure(&settings, batches, error))
            return false;
    }
    return true;
}

int main(int argc, char **argv) {
    static const char *const sizes[] = {"1e4", "1e5", "1e6", "1e7", NULL};
    bool counted = argc > 2 && strcmp(argv[1], "--batches") == 0;
    int batches = counted ? (int)strtol(argv[2], NULL, 10) : 10000;
    const char *const *items = (const char *const *)argv + (counted ? 3 : 1);
    printf("%10s  %-7s  %-19s  %7s  %10s  %9s\n", "items", "storage", "sampler", "n_steps", "us / batch",
           "ns / step");
    frl_error error;
    for (items = *items ? items : sizes; *items; items++)
        if (!measure_all(*items, batches, &error)) {
            fprintf(stderr, "%s\n", error.message);
            return frl_exit_status_for(&error);
        }
    return 0;
}
