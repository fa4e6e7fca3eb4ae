// Times GAE on one thread, from a rollout's rewards and values to its advantages.
#include "backends/backends.h"
#include "core/base/clock.h"
#include "core/nn/mlp.h"
#include "core/replay/rollout.h"

#include <math.h>
#include <stdio.h>

enum { STEPS = 512, EPISODE_STEPS = 37, CALLS = 20, TRIALS = 200 };

static void fill(frl_rollout *rollout, frl_session *session) {
    const float zero = 0;
    for (int row = 0; row < rollout->size; row++) {
        bool ended = row % EPISODE_STEPS == 0;
        frl_rollout_add(rollout, session,
                        &(frl_transition){.observation = &zero,
                                          .action = &zero,
                                          .next_observation = &zero,
                                          .reward = 1,
                                          .ended = ended,
                                          .terminated = ended && row % 2,
                                          .ends_chunk = row >= rollout->size - rollout->slots});
    }
    frl_rollout_finish(rollout, session, (frl_canceller){0});
}

static double best_seconds(const frl_rollout *rollout, frl_session *session) {
    double best = INFINITY;
    for (int trial = 0; trial < TRIALS; trial++) {
        double start = frl_now_seconds();
        for (int call = 0; call < CALLS; call++)
            frl_run(session, rollout->advantage_program, 0, rollout->size);
        best = fmin(best, (frl_now_seconds() - start) / CALLS);
    }
    return best;
}

static bool time_shape(int slots, frl_error *error) {
    frl_graph *g = frl_graph_create(0, error);
    if (!g)
        return false;
    frl_spaces spaces = {1, .action = {FRL_ACTION_BOX, .size = 1}};
    frl_settings settings = {.n_envs = slots};
    frl_normalizer normalizer = frl_normalizer_declare(g, &settings, &spaces);
    frl_rollout rollout = frl_rollout_declare(g, &spaces, slots, STEPS);
    frl_mlp critic = frl_mlp_create(g, "critic", (frl_mlp_spec){.inputs = 1, .outputs = 1});
    frl_observation obs = frl_rollout_begin_values(g, &rollout, &normalizer).obs;
    frl_rollout_end_values(g, &rollout, frl_apply(g, critic, obs.for_critic), (frl_node){0});
    frl_rollout_estimate(g, &rollout, (frl_estimator){0.99, 0.95, true}, &normalizer);

    frl_arena arena = {0};
    frl_rollout_allocate(&rollout, &arena);
    frl_session *session =
        frl_open(frl_backend_for_device("cpu"), g, (frl_session_options){.training = true}, error);
    bool ready = session && (!arena.failed || frl_fail(error, FRL_NO_MEMORY, "out of memory"));
    if (ready) {
        fill(&rollout, session);
        printf("GAE, %d x %d: %.2f us\n", slots, STEPS, 1e6 * best_seconds(&rollout, session));
    }
    frl_close(session);
    frl_arena_free(&arena);
    frl_graph_destroy(g);
    return ready;
}

int main(void) {
    frl_error error;
    if (time_shape(1, &error) && time_shape(32, &error))
        return 0;
    fprintf(stderr, "%s\n", error.message);
    return 1;
}
