// A2C, REINFORCE and PPO's early stop: episode boundaries, numerics and settings.
// labels: threaded
#include "tests/unit/scripted.h"

#include <math.h>
#include <stdio.h>

#define A2C_JOB "algo: a2c\nenv: CartPole-v1\n"
#define REINFORCE_JOB "algo: reinforce\nenv: CartPole-v1\n"
#define PLAIN_JOB REINFORCE_JOB "baseline: false\n"

// Those with a critic come first.
static const char *const algorithms[] = {PPO_JOB "target_kl: 10\nclip_range_vf: 5\n", A2C_JOB, REINFORCE_JOB,
                                         PLAIN_JOB};
enum { WITH_CRITIC = 3 };

static uint8_t ending;

static script_outcome five_steps(int age, int64_t step, float action) {
    (void)step, (void)action;
    return (script_outcome){0, 1, age == 4 ? ending : 0};
}

static float fourth_reward;

static script_outcome paid_on_the_fourth(int age, int64_t step, float action) {
    (void)action;
    return (script_outcome){(float)age + 1, step == 3 ? fourth_reward : 0, 0};
}

static script_outcome pays_the_action(int age, int64_t step, float action) {
    return (script_outcome){sinf((float)step), action, age == 6 ? FRL_STEP_TRUNCATED : 0};
}

static script_outcome all_alike(int age, int64_t step, float action) {
    (void)age, (void)step, (void)action;
    return (script_outcome){0, 0.5f, FRL_STEP_TERMINATED};
}

static void open_job(scripted *s, const char *algorithm, const char *settings, bool discrete) {
    char job[512];
    snprintf(job, sizeof job, "%s%s", algorithm, settings);
    scripted_open(s, job, discrete);
}

static float learnt_value(const char *algorithm, const char *bootstrap) {
    char settings[256];
    snprintf(
        settings, sizeof settings,
        "gamma: 0.9\nn_steps: 20\nsteps: 8000\nlearning_rate: lin_0.1\nnet_arch: []\nbootstrap_truncated: %s",
        bootstrap);
    scripted s;
    open_job(&s, algorithm, settings, true);
    scripted_train(&s, five_steps);
    float value = 0;
    scripted_read(&s, "rollout.values", 1, &value);
    scripted_close(&s);
    return value;
}

START_TEST(values_bootstrap_only_through_truncation) {
    for (int i = 0; i < WITH_CRITIC; i++) {
        ending = FRL_STEP_TRUNCATED;
        ck_assert_float_eq_tol(learnt_value(algorithms[i], "true"), 10, 0.3);
        ck_assert_float_eq_tol(learnt_value(algorithms[i], "false"), 3, 1);
        ending = FRL_STEP_TERMINATED;
        ck_assert_float_eq_tol(learnt_value(algorithms[i], "true"), 3, 1);
        ending = FRL_STEP_ENDED;
        ck_assert_float_eq_tol(learnt_value(algorithms[i], "true"), 3, 1);
    }
}

START_TEST(without_a_baseline_a_return_is_the_rewards_up_to_any_cut) {
    static const float expected[8] = {1.9375f, 1.875f, 1.75f, 1.5f, 1, 1.75f, 1.5f, 1};
    for (int flags = FRL_STEP_TERMINATED; flags <= FRL_STEP_ENDED; flags++) {
        ending = (uint8_t)flags;
        scripted s;
        scripted_open(&s, PLAIN_JOB "gamma: 0.5\nn_steps: 8\nchunk_steps: 2\nsteps: 8", true);
        scripted_train(&s, five_steps);
        float returns[8];
        scripted_read(&s, "rollout.advantages", 8, returns);
        for (int i = 0; i < 8; i++)
            ck_assert_float_eq(returns[i], expected[i]);
        ck_assert_int_eq(frl_find_state(s.trainer->learner.graph, "critic.0.weight").id, 0);
        scripted_close(&s);
    }
}

START_TEST(the_last_reward_of_a_rollout_changes_the_policy) {
    for (size_t i = 1; i < FRL_COUNT(algorithms); i++)
        for (int paid = 0; paid < 2; paid++) {
            scripted s;
            open_job(&s, algorithms[i], "n_steps: 4\nsteps: 4\nnet_arch: []", false);
            if (i < WITH_CRITIC)
                scripted_write(&s, "critic.0.weight", (float[SCRIPT_OBSERVATIONS]){0});
            fourth_reward = (float)paid;
            scripted_train(&s, paid_on_the_fourth);
            float bias = 0;
            scripted_read(&s, "actor.0.bias", 1, &bias);
            ck_assert(paid ? fabsf(bias) > 5e-4f : bias == 0);
            scripted_close(&s);
        }
}

START_TEST(equal_advantages_give_a_finite_loss_and_a_schedule_stops_at_zero) {
    for (size_t i = 0; i < FRL_COUNT(algorithms); i++) {
        scripted s;
        open_job(&s, algorithms[i],
                 "n_steps: 16\nsteps: 40\nnormalize_advantage: true\nlearning_rate: lin_1e-3", false);
        scripted_train(&s, all_alike);
        ck_assert_float_finite(scripted_metric(&s, "losses/policy_loss"));
        ck_assert_float_eq(scripted_metric(&s, "charts/learning_rate"), 0);
        scripted_close(&s);
    }
}

START_TEST(bad_env_data_is_told_from_a_diverged_learner) {
    for (size_t i = 0; i < FRL_COUNT(algorithms); i++) {
        scripted s;
        open_job(&s, algorithms[i], "n_steps: 20\nnet_arch: [8]\nlearning_rate: 1e3", false);
        scripted_collect(&s, pays_the_action);
        float *spoilt = &s.observations[7 * SCRIPT_OBSERVATIONS + 3];
        *spoilt = NAN;
        FRL_ASSERT_FAILS(scripted_learn(&s), s.error, FRL_ENV_FAILED,
                         "observation 3 is nan in slot 0 at step 7");
        ck_assert_int_eq(s.trainer->learner.rollout.added, 0);

        *spoilt = 0;
        for (int round = 0; round < 100 && scripted_learn(&s); round++)
            scripted_collect(&s, pays_the_action);
        ck_assert_msg(s.error.code == FRL_DIVERGED, "%s: %s", algorithms[i], s.error.message);
        scripted_close(&s);
    }
}

// With zero observations the weights get no gradient, and their mean squares decay for ever.
START_TEST(rmsprops_idle_squares_never_become_denormal) {
    scripted s;
    scripted_open(&s, A2C_JOB "n_steps: 1\nsteps: 2000\nnet_arch: []", true);
    float squares[SCRIPT_OBSERVATIONS] = {1e-32f, 1e-32f, 1e-32f, 1e-32f};
    scripted_write(&s, "rmsprop.square.critic.0.weight", squares);
    scripted_train(&s, all_alike);
    scripted_read(&s, "rmsprop.square.critic.0.weight", 1, squares);
    ck_assert_int_eq(fpclassify(squares[0]), FP_ZERO);
    scripted_close(&s);
}

// A rollout's first minibatch has a ratio of exactly 1, and its second is the one that offends.
START_TEST(target_kl_leaves_out_the_offending_step_and_only_the_rest_of_its_rollout) {
    scripted s;
    scripted_open(&s,
                  PPO_JOB
                  "n_steps: 96\nbatch_size: 48\nsteps: 288\nlearning_rate: 0.01\ntarget_kl: 1e-9\nthreads: 2",
                  false);
    scripted_train(&s, pays_the_action);
    float steps = 0;
    scripted_read(&s, "adam.steps.actor.0.weight", 1, &steps);
    ck_assert_float_eq(steps, 3);
    ck_assert_int_eq(frl_trainer_progress(s.trainer).updates, 3);
    ck_assert_float_gt(scripted_metric(&s, "losses/approx_kl"), 1.5e-9f);
    scripted_close(&s);
}

START_TEST(settings_that_would_do_nothing_are_refused) {
    static const char *const cases[][2] = {
        {PLAIN_JOB "vf_coef: 1", "job.yaml:4: vf_coef has no effect without a baseline"},
        {PLAIN_JOB "bootstrap_truncated: false", "bootstrap_truncated has no effect"},
        {PLAIN_JOB "net_arch.vf: [8]", "net_arch.vf has no effect"},
        {PLAIN_JOB "net_arch: {pi: [8], vf: [8]}", "net_arch.vf has no effect"},
        {PLAIN_JOB "net_arch.pi: []\nactivation_fn: relu", "activation_fn has no effect"},
        {REINFORCE_JOB "net_arch: {pi: [8]}", "job.yaml:3: net_arch as a mapping needs both pi and vf"},
        {REINFORCE_JOB "net_arch: {vf: [8]}", "needs both pi and vf"},
        {REINFORCE_JOB "estimator: td0", "not of reinforce"},
        {REINFORCE_JOB "gae_lambda: 0.9", "not of reinforce"},
        {A2C_JOB "baseline: false", "not of a2c"},
        {A2C_JOB "batch_size: 5", "not of a2c"},
        {A2C_JOB "n_epochs: 2", "not of a2c"},
        {A2C_JOB "use_rms_prop: false\nrms_prop_eps: 1e-3", "rms_prop_eps has no effect"},
        {A2C_JOB "n_steps: 1\nnormalize_advantage: true", "needs n_steps x n_envs above 1"},
        {A2C_JOB "n_steps: 16777216\nn_envs: 4096", "n_steps x n_envs is 68719476736"},
        {PPO_JOB "estimator: td0\ngae_lambda: 0.5", "gae_lambda has no effect"},
        {PPO_JOB "estimator: td1\ngae_lambda: 0.5", "gae_lambda has no effect"},
        {PPO_JOB "pessimistic_value_loss: true", "has no effect while clip_range_vf is null"},
        {PPO_JOB "clip_range_vf: 0", "above 0"},
        {PPO_JOB "target_kl: 0", "target_kl must be null or a number above 0"},
    };
    frl_assert_jobs_refused(cases, FRL_COUNT(cases));
    frl_assert_same_settings(frl_job_text_settings(PPO_JOB "target_kl: None\nclip_range_vf: None"),
                             frl_job_text_settings(PPO_JOB));
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("on_policy", values_bootstrap_only_through_truncation,
                     without_a_baseline_a_return_is_the_rewards_up_to_any_cut,
                     the_last_reward_of_a_rollout_changes_the_policy,
                     equal_advantages_give_a_finite_loss_and_a_schedule_stops_at_zero,
                     bad_env_data_is_told_from_a_diverged_learner,
                     rmsprops_idle_squares_never_become_denormal,
                     target_kl_leaves_out_the_offending_step_and_only_the_rest_of_its_rollout,
                     settings_that_would_do_nothing_are_refused);
}
