// What the learner makes of terminations, truncations, chunk ends and lost actors.
#include "tests/unit/scripted.h"

#include <math.h>

static uint8_t ending;

// Constant observation, reward 1, and an end after every fifth step.
static script_outcome five_steps(int age, int64_t step, float action) {
    (void)step, (void)action;
    return (script_outcome){0, 1, age == 4 ? ending : 0};
}

// The observation counts the steps, up to a limit of 4.
static script_outcome counter(int age, int64_t step, float action) {
    (void)step, (void)action;
    return (script_outcome){(float)age + 1, 0, age == 3 ? FRL_STEP_TRUNCATED : 0};
}

static script_outcome paid_on_the_fourth(int age, int64_t step, float action) {
    (void)action;
    return (script_outcome){(float)age + 1, step == 3 ? 1 : 0, 0};
}

static script_outcome never_paid(int age, int64_t step, float action) {
    (void)step, (void)action;
    return (script_outcome){(float)age + 1, 0, 0};
}

static const uint8_t endings[] = {FRL_STEP_TRUNCATED, FRL_STEP_TERMINATED, FRL_STEP_ENDED};

static void assert_value(float value) {
    if (ending == FRL_STEP_TRUNCATED)
        ck_assert_float_eq_tol(value, 10, 0.3);
    else
        ck_assert_msg(value > 2 && value < 4.1, "the value is %g", value);
}

START_TEST(ppo_bootstraps_only_through_truncation) {
    for (size_t i = 0; i < FRL_COUNT(endings); i++) {
        scripted s;
        ending = endings[i];
        scripted_open(
            &s, PPO_JOB "gamma: 0.9\nn_steps: 64\nsteps: 6400\nlearning_rate: lin_3e-2\nnet_arch: [8]", true);
        scripted_train(&s, five_steps);
        float value = 0;
        scripted_read(&s, "rollout.values", 1, &value);
        assert_value(value);
        scripted_close(&s);
    }
}

START_TEST(sac_and_its_relatives_bootstrap_only_through_truncation) {
#define SOFT_LEARNER                                                                               \
    "env: scripted\ngamma: 0.9\nsteps: 1500\nlearning_rate: lin_2e-2\nnet_arch: [8]\nbatch_size: " \
    "32\nent_coef: 1e-6\n"
    static const char *const jobs[] = {
        SOFT_LEARNER "algo: sac\ntau: 0.2",
        SOFT_LEARNER "algo: redq\ntau: 0.2\nn_critics: 3\ngradient_steps: 1",
        SOFT_LEARNER "algo: tqc\ntau: 0.2\nn_quantiles: 10\ntop_quantiles_to_drop_per_net: 0",
        SOFT_LEARNER "algo: crossq",
    };
    for (size_t i = 0; i < FRL_COUNT(jobs) * FRL_COUNT(endings); i++) {
        scripted s;
        ending = endings[i % FRL_COUNT(endings)];
        scripted_open(&s, jobs[i / FRL_COUNT(endings)], false);
        scripted_train(&s, five_steps);
        assert_value(scripted_metric(&s, "losses/qf_values"));
        scripted_close(&s);
    }
}

START_TEST(dqn_and_td3_bootstrap_only_through_truncation) {
#define FAST_LEARNER "gamma: 0.9\nsteps: 1500\nlearning_rate: lin_2e-2\nnet_arch: [8]\nbatch_size: 32\n"
    for (size_t i = 0; i < 2 * FRL_COUNT(endings); i++) {
        scripted s;
        bool dqn = i % 2;
        ending = endings[i / 2];
        scripted_open(&s,
                      dqn ? DQN_JOB FAST_LEARNER "train_freq: 1\ntarget_update_interval: 10\ntd_loss: mse"
                          : TD3_JOB FAST_LEARNER "tau: 0.3",
                      dqn);
        scripted_train(&s, five_steps);
        assert_value(scripted_metric(&s, dqn ? "losses/q_values" : "losses/qf_values"));
        scripted_close(&s);
    }
}

// A linear critic with zero bias values the zero observation at 0, so an advantage is a sum of rewards.
#define PLAIN_SUMS PPO_JOB "gamma: 0.5\ngae_lambda: 1\nn_steps: 8\nsteps: 8\nn_epochs: 1\nnet_arch: []\n"

static void assert_advantages(const scripted *s, const float expected[8]) {
    float advantages[8];
    scripted_read(s, "rollout.advantages", 8, advantages);
    for (int i = 0; i < 8; i++)
        ck_assert_float_eq(advantages[i], expected[i]);
}

START_TEST(advantages_stop_at_either_flag_but_not_at_a_chunks_end) {
    for (size_t i = 0; i < FRL_COUNT(endings); i++) {
        scripted s;
        ending = endings[i];
        scripted_open(&s, PLAIN_SUMS "chunk_steps: 2", true);
        scripted_train(&s, five_steps);
        assert_advantages(&s, (float[]){1.9375f, 1.875f, 1.75f, 1.5f, 1, 1.75f, 1.5f, 1});
        scripted_close(&s);
    }
}

START_TEST(a_lost_actor_truncates_its_episodes) {
    scripted s;
    ending = FRL_STEP_TERMINATED;
    scripted_open(&s, PLAIN_SUMS "chunk_steps: 2", true);
    scripted_collect(&s, five_steps);
    FRL_ASSERT_OK(scripted_learn(&s), s.error);
    s.ages[0] = 0;
    scripted_collect(&s, five_steps);
    s.chunk.restarted = true;
    FRL_ASSERT_OK(scripted_learn(&s), s.error);
    scripted_train(&s, five_steps);

    assert_advantages(&s, (float[]){1.5f, 1, 1.9375f, 1.875f, 1.75f, 1.5f, 1, 1});
    ck_assert_int_eq(frl_trainer_progress(s.trainer).episodes, 1);
    ck_assert_double_eq(frl_trainer_progress(s.trainer).recent_return, 5);
    scripted_close(&s);
}

START_TEST(no_transition_in_replay_crosses_a_reset) {
    enum { SLOTS = 2, HELD = 22, OBSERVATION_ROWS = 2 * (HELD + SLOTS) };
    scripted s;
    scripted_open(&s, SAC_JOB "n_envs: 2\nbuffer_size: 22\nchunk_steps: 3\nsteps: 120\nnet_arch: [4]", false);
    for (int added = 3 * SLOTS; added <= 120; added += 3 * SLOTS) {
        scripted_collect(&s, counter);
        FRL_ASSERT_OK(scripted_learn(&s), s.error);
        frl_span stored;
        int32_t links[HELD][FRL_LINKS];
        float observations[OBSERVATION_ROWS][SCRIPT_OBSERVATIONS];
        scripted_read(&s, "ring.marks", 1, &stored);
        scripted_read(&s, "replay.links", HELD, links);
        scripted_read(&s, "replay.observations", OBSERVATION_ROWS, observations);
        ck_assert(stored.first == FRL_MAX(0, added - HELD) && stored.end == added);
        for (int item = (int)stored.first; item < added; item++) {
            int age = item / SLOTS % 4;
            ck_assert_float_eq(observations[links[item % HELD][FRL_LINK_OBSERVATION]][0], age);
            ck_assert_float_eq(observations[links[item % HELD][FRL_LINK_NEXT_OBSERVATION]][0], age + 1);
        }
    }
    scripted_close(&s);
}

START_TEST(the_last_reward_of_a_rollout_changes_the_policy) {
    float biases[2][2];
    for (int paid = 0; paid < 2; paid++) {
        scripted s;
        scripted_open(&s, PPO_JOB "n_steps: 4\nsteps: 4\nnet_arch: []\nnormalize_advantage: false", true);
        scripted_write(&s, "critic.0.weight", (float[SCRIPT_OBSERVATIONS]){0});
        scripted_train(&s, paid ? paid_on_the_fourth : never_paid);
        scripted_read(&s, "actor.0.bias", 1, biases[paid]);
        scripted_close(&s);
    }
    ck_assert_float_eq(biases[0][0], 0);
    ck_assert_float_gt(fabsf(biases[1][0]), 1e-3f);
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("episode_ends", ppo_bootstraps_only_through_truncation,
                     sac_and_its_relatives_bootstrap_only_through_truncation,
                     dqn_and_td3_bootstrap_only_through_truncation,
                     advantages_stop_at_either_flag_but_not_at_a_chunks_end,
                     a_lost_actor_truncates_its_episodes, no_transition_in_replay_crosses_a_reset,
                     the_last_reward_of_a_rollout_changes_the_policy);
}
