// bench_tasks [STEPS]: times the task files of HalfCheetah and Hopper beside the same tasks in C, under the
// same random actions. It fails unless both give the same bits.
#include "core/base/clock.h"
#include "core/env/builtin.h"
#include "tests/bench/tasks_in_c.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_STEPS = 2000, TRIALS = 31, EPISODE_STEPS = 1000, MOST_NUMBERS = 32 };

// Not inlined, so that callgrind can count each call's instructions.
__attribute__((noinline)) static bool play(frl_env *env, long steps, uint64_t *digest, frl_error *error) {
    frl_rng rng = frl_rng_for(1, FRL_STREAM_ENV, 0);
    frl_rng action_rng = frl_rng_for(1, FRL_STREAM_RANDOM_ACTIONS, 0);
    float actions[MOST_NUMBERS];
    float results[MOST_NUMBERS] = {0}; // the reward, and the observation
    uint8_t flags = 0;
    frl_env_step step = {actions, &rng, results + 1, results, &flags, NULL};
    *digest = 0;
    for (long i = 0; i < steps; i++) {
        if ((flags || i % EPISODE_STEPS == 0) && !env->type->reset(env, 0, &rng, results + 1, error))
            return false;
        for (int a = 0; a < env->spaces.action.size; a++)
            actions[a] = (float)frl_rng_uniform(&action_rng, -1, 1);
        if (!env->type->step(env, &step, error))
            return false;
        uint64_t words[MOST_NUMBERS / 2];
        memcpy(words, results, sizeof words);
        for (size_t w = 0; w < FRL_COUNT(words); w++)
            *digest = frl_derive(*digest, words[w] + flags);
    }
    return true;
}

static int ascending(const void *a, const void *b) {
    double difference = *(const double *)a - *(const double *)b;
    return (difference > 0) - (difference < 0);
}

static double median(double values[TRIALS]) {
    qsort(values, TRIALS, sizeof *values, ascending);
    return values[TRIALS / 2];
}

static bool compare(const frl_env_type *file, const frl_env_type *in_c, long steps, frl_error *error) {
    frl_env *envs[2] = {frl_env_create(file, 1, error)};
    envs[1] = envs[0] ? frl_env_create(in_c, 1, error) : NULL;
    double seconds[2][TRIALS];
    uint64_t digests[2] = {0};
    bool ran = envs[1] != NULL;
    for (int turn = 0; ran && turn < 2 * TRIALS; turn++) {
        double start = frl_thread_seconds();
        ran = play(envs[turn % 2], steps, &digests[turn % 2], error);
        seconds[turn % 2][turn / 2] = (frl_thread_seconds() - start) / (double)steps;
    }
    frl_env_destroy(envs[0]);
    frl_env_destroy(envs[1]);
    if (!ran)
        return false;
    if (digests[0] != digests[1])
        return frl_fail(error, FRL_INTERNAL, "%s: the task file and the C differ", file->id);
    // Of neighbouring runs, which a change in the machine's speed hits alike.
    double ratios[TRIALS];
    for (int i = 0; i < TRIALS; i++)
        ratios[i] = seconds[0][i] / seconds[1][i];
    printf("%s: task file %.2f us a step, C %.2f us, ratio %.3f\n", file->id, 1e6 * median(seconds[0]),
           1e6 * median(seconds[1]), median(ratios));
    return true;
}

int main(int argc, char **argv) {
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : DEFAULT_STEPS;
    frl_error error = {FRL_BAD_INPUT, "usage: bench_tasks [STEPS]"};
    if (steps > 0 && compare(&frl_half_cheetah, &half_cheetah_in_c, steps, &error) &&
        compare(&frl_hopper, &hopper_in_c, steps, &error))
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
