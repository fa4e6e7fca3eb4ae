// The distributions of DQN's epsilon-greedy actions and of the action noises.
#include "backends/backends.h"
#include "tests/unit/scripted.h"

#include <math.h>
#include <string.h>

enum { ROWS = 8000, CHOICES = 4, SIZE = 3 };

#define DQN "algo: dqn\nenv: probe\nnet_arch: []\nbuffer_size: 10\n"
#define TD3 "algo: td3\nenv: probe\nnet_arch: []\nbuffer_size: 10\n"

static const frl_action_space choices = {FRL_ACTION_DISCRETE, .size = 1, .count = CHOICES, .start = -1};
static const frl_action_space box = {FRL_ACTION_BOX, .size = SIZE, .low = {0, -100, -1}, .high = {1, 300, 1}};

static frl_core_budget budget = {.cores = 1};
static frl_trainer *trainer;
static frl_agent *agent;
static frl_rng rng;
static float observations[ROWS], env_actions[ROWS * SIZE], actions[ROWS * SIZE], log_probs[ROWS];
static const frl_exploration out = {env_actions, actions, log_probs};

// Every observation is zero, so the linear network's outputs are its bias.
static void open_agent(const char *job, frl_action_space space, const char *bias_name, const float *bias) {
    frl_error error;
    frl_settings settings = frl_job_text_settings(job);
    trainer = frl_trainer_create(&settings, &(frl_spaces){1, .action = space}, frl_cpu_backend(), &budget,
                                 (frl_trainer_hooks){0}, &error);
    FRL_ASSERT_OK(trainer, error);
    frl_upload(trainer->session, frl_find_state(trainer->learner.graph, bias_name), bias);
    FRL_ASSERT_OK(frl_trainer_refresh_policy(trainer, &error), error);
    agent = frl_agent_create(frl_trainer_policy(trainer), frl_cpu_backend(), &error);
    FRL_ASSERT_OK(agent, error);
    rng = frl_rng_for(1, FRL_STREAM_EXPLORATION, 0);
}

static void close_agent(void) {
    frl_agent_destroy(agent);
    frl_trainer_destroy(trainer);
}

static const uint64_t *fresh_keys(void) {
    static uint64_t keys[ROWS];
    for (int row = 0; row < ROWS; row++)
        keys[row] = frl_rng_bits(&rng);
    return keys;
}

static void explore(frl_slot_context context) {
    frl_agent_set_context(agent, context);
    frl_agent_explore(agent, ROWS, observations, fresh_keys(), out);
}

// The mean over rows of the product of two dimensions, with one of them taken `lag` rows later.
static double moment(const float *x, int first, const float *y, int second, int lag) {
    double sum = 0;
    for (int row = 0; row < ROWS; row++)
        sum += (double)x[row * SIZE + first] * y[(row + lag) % ROWS * SIZE + second];
    return sum / ROWS;
}

// Five standard errors, of a mean of products of normal draws with this variance.
static double margin(double variance) {
    return 5 * variance * sqrt(2.0 / ROWS);
}

static void assert_independent(double variance) {
    for (int i = 0; i < SIZE; i++) {
        ck_assert_double_eq_tol(moment(actions, i, actions, i, 0), variance, margin(variance));
        ck_assert_double_eq_tol(moment(actions, i, actions, (i + 1) % SIZE, 0), 0, margin(variance));
        ck_assert_double_eq_tol(moment(actions, i, actions, i, 1), 0, margin(variance));
    }
}

static double share_between(double low, double high) {
    int count = 0;
    for (int i = 0; i < ROWS * SIZE; i++)
        count += actions[i] >= low && actions[i] <= high;
    return count / (double)(ROWS * SIZE);
}

START_TEST(each_row_explores_with_the_scheduled_epsilon) {
    enum { BEST = 2 };
    static const struct {
        const char *job;
        int64_t step;
        double epsilon;
    } cases[] = {
        {DQN "steps: 1000", 0, 1},
        {DQN "steps: 1000", 50, 0.525},
        {DQN "steps: 1000", 100, 0.05},
        {DQN "steps: 1000", 900, 0.05},
        {DQN "steps: 1000\nn_envs: 5\nexploration_fraction: 0.5\nexploration_initial_eps: 0.45", 25, 0.35},
        {DQN "exploration_fraction: 0\nexploration_final_eps: 0.3", 0, 0.3},
        {DQN "exploration_fraction: 1e-60\nexploration_final_eps: 0", 1, 0},
    };
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        open_agent(cases[i].job, choices, "q.0.bias", (float[CHOICES]){[BEST] = 1});
        explore((frl_slot_context){.step = cases[i].step});
        int counts[CHOICES] = {0};
        for (int row = 0; row < ROWS; row++) {
            counts[(int)actions[row]]++;
            ck_assert(env_actions[row] == actions[row] - 1);
        }
        for (int action = 0; action < CHOICES; action++) {
            double p = cases[i].epsilon / CHOICES + (action == BEST ? 1 - cases[i].epsilon : 0);
            ck_assert_double_eq_tol(counts[action], p * ROWS, 4 * sqrt(ROWS * p * (1 - p)) + 0.5);
        }
        frl_agent_act(agent, ROWS, observations, env_actions);
        for (int row = 0; row < ROWS; row++)
            ck_assert(env_actions[row] == BEST - 1);
        close_agent();
    }
}

START_TEST(without_a_noise_type_td3_explores_with_its_best_action) {
    open_agent(TD3, box, "actor.0.bias", (float[SIZE]){0});
    explore((frl_slot_context){0});
    ck_assert_double_eq(share_between(0, 0), 1);
    close_agent();
}

START_TEST(normal_noise_is_drawn_per_row_and_dimension_before_the_map_to_the_box) {
    open_agent(TD3 "noise_type: normal\nnoise_std: 0.2", box, "actor.0.bias", (float[SIZE]){0});
    explore((frl_slot_context){0});
    assert_independent(0.04);
    ck_assert_double_eq_tol(share_between(0, 0.2), 0.3413, 0.012);
    ck_assert_double_eq_tol(share_between(-1, -0.4), 0.0228, 0.004);
    for (int row = 0; row < ROWS; row++)
        ck_assert(fabsf(env_actions[row * SIZE + 1] - (100 + 200 * actions[row * SIZE + 1])) < 1e-3f);

    frl_agent_act(agent, 1, observations, env_actions);
    ck_assert(env_actions[0] == 0.5f && env_actions[1] == 100 && env_actions[2] == 0);
    close_agent();
}

// A uniform draw plus independent noise passes a bound with a chance of sigma / (2 root(2 pi)).
START_TEST(replay_gets_the_clipped_action_in_warm_up_too) {
    open_agent(TD3 "noise_type: normal\nnoise_std: 0.3", box, "actor.0.bias", (float[SIZE]){20, 20, 20});
    explore((frl_slot_context){0});
    ck_assert_double_eq(share_between(-1, 1), 1);
    ck_assert_double_eq_tol(share_between(1, 1), 0.5, 0.015);

    frl_agent_explore_uniformly(agent, ROWS, NULL, fresh_keys(), out);
    ck_assert_double_eq(share_between(-1, 1), 1);
    ck_assert_double_eq_tol(share_between(1, 1), 0.0598, 0.006);
    ck_assert_double_eq_tol(share_between(-1, -1), 0.0598, 0.006);
    close_agent();
}

// The same draw twice would give twice this variance.
START_TEST(the_noise_is_independent_of_sacs_own_draw) {
    float log_std = logf(0.02f);
    open_agent(SAC_JOB "net_arch: []\nbuffer_size: 10\nnoise_type: normal\nnoise_std: 0.02", box,
               "actor.0.bias", (float[2 * SIZE]){0, 0, 0, log_std, log_std, log_std});
    explore((frl_slot_context){0});
    assert_independent(2 * 0.02 * 0.02);
    close_agent();
}

// Stable-Baselines3's process is x += -0.15 x dt + sigma root(dt) z, with a dt of 0.01.
START_TEST(ornstein_uhlenbeck_noise_walks_and_is_drawn_back) {
    static float memory[ROWS * SIZE];
    static float before[ROWS * SIZE];
    const double kept = 0.9985;
    const double kick_variance = 0.3 * 0.3 * 0.01;
    open_agent(TD3 "noise_type: ornstein-uhlenbeck\nnoise_std: 0.3", box, "actor.0.bias", (float[SIZE]){0});
    double variance = 0;
    for (int step = 0; step < 20; step++) {
        memcpy(before, actions, sizeof before);
        explore((frl_slot_context){.memory = memory});
        if (step > 0)
            ck_assert_double_eq_tol(moment(before, 0, actions, 0, 0), kept * variance, margin(variance));
        variance = kept * kept * variance + kick_variance;
        assert_independent(variance);
    }

    // Far out, the pull shows in one step. Clipping the action leaves the walk alone.
    for (int i = 0; i < ROWS * SIZE; i++)
        memory[i] = 1000;
    explore((frl_slot_context){.memory = memory});
    ck_assert_double_eq_tol(sqrt(moment(memory, 0, memory, 0, 0)), 1000 * kept, 0.01);
    ck_assert_double_eq(share_between(1, 1), 1);
    close_agent();
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("exploration", each_row_explores_with_the_scheduled_epsilon,
                     without_a_noise_type_td3_explores_with_its_best_action,
                     normal_noise_is_drawn_per_row_and_dimension_before_the_map_to_the_box,
                     replay_gets_the_clipped_action_in_warm_up_too, the_noise_is_independent_of_sacs_own_draw,
                     ornstein_uhlenbeck_noise_walks_and_is_drawn_back);
}
