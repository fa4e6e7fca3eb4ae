// n-step returns and prioritised replay take effect in every algorithm that has a TD error.
#include "core/job/settings_table.h"
#include "tests/unit/scripted.h"

#include <math.h>
#include <stdio.h>

enum { BATCH = 32, MOST_FLOATS = 4096 };

typedef struct {
    float gradients[2][MOST_FLOATS]; // of the Q networks' last layers, in the first two updates
    int moved;                       // priorities, by the first
} outcome;

static script_outcome five_steps(int age, int64_t step, float action) {
    return (script_outcome){(float)age + 1, (float)(step % 3) + action, age == 4 ? FRL_STEP_TRUNCATED : 0};
}

static void read_q_gradient(const scripted *s, float *gradient) {
    const frl_graph *g = s->trainer->learner.graph;
    int found = 0;
    for (int id = 1; id < g->state_count; id++)
        if (g->states[id].trained &&
            (strncmp(g->states[id].name, "critic", 6) == 0 || g->states[id].name[0] == 'q'))
            found = id;
    ck_assert(found && frl_state_items(&g->states[found]) <= MOST_FLOATS);
    s->trainer->session->backend->read_gradient(s->trainer->session, (frl_state){found}, gradient);
}

static int count_moved(const scripted *s) {
    float leaves[2][FRL_TREE_FAN];
    scripted_read(s, "ring.tree", 2, leaves);
    int moved = 0;
    for (int i = 0; i < 2 * FRL_TREE_FAN; i++) {
        ck_assert_float_gt(leaves[i / FRL_TREE_FAN][i % FRL_TREE_FAN], 0);
        moved += leaves[i / FRL_TREE_FAN][i % FRL_TREE_FAN] != 1;
    }
    return moved;
}

static outcome update_twice(const frl_algorithm *algorithm, const char *settings) {
    char job[512];
    snprintf(job, sizeof job, "algo: %s\nenv: Script\nnet_arch: [8]\nbatch_size: %d\n%s\n%s", algorithm->name,
             BATCH,
             algorithm->offline ? "dataset: script"
                                : "learning_starts: 1000\nchunk_steps: 40\nbuffer_size: 40",
             settings);
    scripted s;
    scripted_open(&s, job, !algorithm->box_actions);
    if (!algorithm->offline) {
        scripted_collect(&s, five_steps);
        FRL_ASSERT_OK(scripted_learn(&s), s.error);
    }
    outcome result = {0};
    for (int update = 0; update < 2; update++) {
        ck_assert(frl_trainer_update(s.trainer, 0, BATCH));
        read_q_gradient(&s, result.gradients[update]);
        if (update == 0 && s.trainer->learner.settings.replay_sampler == FRL_PRIORITIZED)
            result.moved = count_moved(&s);
    }
    scripted_close(&s);
    return result;
}

static bool differ(const outcome *a, const outcome *b, int update) {
    for (int i = 0; i < MOST_FLOATS; i++)
        if (fabsf(a->gradients[update][i] - b->gradients[update][i]) > 1e-6f)
            return true;
    return false;
}

START_TEST(every_algorithm_feels_them) {
    const frl_algorithm *algorithm = NULL;
    for (int i = 0; (algorithm = frl_algorithm_at(i)); i++) {
        bool has_priorities = frl_setting_find("prioritized_replay_alpha", algorithm);
        ck_assert(has_priorities == (!algorithm->on_policy && strcmp(algorithm->name, "bc") != 0));
        if (!has_priorities)
            continue;
        outcome one_step = update_twice(algorithm, "");
        outcome three_steps = update_twice(algorithm, "n_steps: 3");
        ck_assert_msg(differ(&one_step, &three_steps, 0), "%s ignores n_steps", algorithm->name);

        // The two draw the same rows, whose weights are all 1 until some priorities have moved.
        outcome plain = update_twice(algorithm, "replay_sampler: prioritized\nprioritized_replay_beta0: 0");
        outcome weighted =
            update_twice(algorithm, "replay_sampler: prioritized\nprioritized_replay_beta0: 1");
        ck_assert_msg(plain.moved >= 3 && plain.moved < BATCH, "%s moved %d", algorithm->name, plain.moved);
        ck_assert_msg(!differ(&plain, &weighted, 0) && differ(&plain, &weighted, 1), "%s ignores the weights",
                      algorithm->name);
    }
}

static script_outcome never_ends(int age, int64_t step, float action) {
    (void)age, (void)step, (void)action;
    return (script_outcome){0, 1, 0};
}

START_TEST(returns_cross_a_chunks_end_but_not_a_lost_actor) {
    scripted s;
    scripted_open(&s, SAC_JOB "n_steps: 3\nchunk_steps: 2\nnet_arch: [4]\nbuffer_size: 10", false);
    for (int round = 0; round < 3; round++) {
        scripted_collect(&s, never_ends);
        s.chunk.restarted = round == 2;
        FRL_ASSERT_OK(scripted_learn(&s), s.error);
    }
    int32_t links[6][FRL_LINKS];
    scripted_read(&s, "replay.links", 6, links);
    const int following[] = {1, 2, 3, 3, 5, 5};
    for (int row = 0; row < 6; row++)
        ck_assert_int_eq(links[row][FRL_LINK_FOLLOWING], following[row]);
    scripted_close(&s);
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("replay_in_algorithms", every_algorithm_feels_them,
                     returns_cross_a_chunks_end_but_not_a_lost_actor);
}
