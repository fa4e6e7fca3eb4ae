// link: frl_env
#include "backends/backends.h"
#include "core/env/builtin.h"
#include "core/env/collector.h"
#include "core/env/evaluate.h"
#include "core/env/plain.h"
#include "core/job/job_file.h"
#include "core/job/trainer.h"
#include "tests/unit/harness.h"

#include <math.h>
#include <stdlib.h>

// An untrained PPO policy, which the test owns.
static frl_policy *policy_for(const frl_env_type *env) {
    frl_error error;
    frl_settings settings;
    frl_spaces spaces;
    frl_core_budget budget = {.cores = 1};
    frl_buffer file = {0};
    FRL_ASSERT_OK(frl_job_resolve(&(frl_job_arguments){.algo = "ppo", .env = env->id}, &settings, &error),
                  error);
    FRL_ASSERT_OK(frl_env_describe(env, &spaces, &error), error);
    frl_trainer *trainer =
        frl_trainer_create(&settings, &spaces, frl_cpu_backend(), &budget, (frl_trainer_hooks){0}, &error);
    FRL_ASSERT_OK(trainer && frl_policy_encode(frl_trainer_policy(trainer), &file, &error), error);
    frl_policy *policy = frl_policy_decode(file.data, file.size, &error);
    FRL_ASSERT_OK(policy, error);
    frl_buffer_free(&file);
    frl_trainer_destroy(trainer);
    return policy;
}

static frl_evaluation evaluate(const frl_policy *policy, frl_evaluation_config config) {
    frl_error error;
    frl_evaluation result;
    FRL_ASSERT_OK(frl_evaluate(&config, policy, frl_cpu_backend(), &result, &error), error);
    return result;
}

// The ladder has the spaces in its `task`. Its episodes last 1, 2, 3, ... steps, and each step pays 2.
typedef struct {
    int episodes, steps;
} rung;

static bool ladder_open(frl_env *env, frl_error *error) {
    env->spaces = *(const frl_spaces *)env->type->task;
    return frl_plain_env_allocate(env, sizeof(rung), error);
}

static bool ladder_reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    (void)rng, (void)error;
    rung *r = (rung *)env->data + slot;
    *r = (rung){.episodes = r->episodes + 1};
    observation[0] = 0;
    return true;
}

static bool ladder_step(frl_env *env, const frl_env_step *step, frl_error *error) {
    (void)error;
    for (int slot = 0; slot < env->slots; slot++) {
        rung *r = (rung *)env->data + slot;
        step->observations[slot] = (float)++r->steps;
        step->rewards[slot] = 2;
        step->flags[slot] = r->steps == r->episodes ? FRL_STEP_TERMINATED : 0;
    }
    return true;
}

static frl_env_type ladder(const frl_spaces *spaces) {
    return (frl_env_type){.id = "Ladder-v0",
                          .task = spaces,
                          .open = ladder_open,
                          .reset = ladder_reset,
                          .step = ladder_step,
                          FRL_PLAIN_ENV};
}

static const frl_spaces BOX = {
    1, .action = {.kind = FRL_ACTION_BOX, .size = 2, .low = {-1, -1}, .high = {1, 3}}};
static const frl_spaces CHOICE = {
    1, .action = {.kind = FRL_ACTION_DISCRETE, .size = 1, .count = 3, .start = -1}};

START_TEST(returns_are_summarised_and_long_episodes_are_capped) {
    frl_env_type env = ladder(&BOX);
    frl_policy *policy = policy_for(&env);
    frl_env_control control = {0};
    frl_evaluation result = evaluate(
        policy, (frl_evaluation_config){.env = &env, .episodes = 5, .max_steps = 3, .control = &control});

    // The lengths are 1, 2, 3, 3 and 3. The third episode ends by itself, right at the cap.
    ck_assert_int_eq(result.episodes, 5);
    ck_assert_int_eq(result.capped_episodes, 2);
    ck_assert_double_eq_tol(result.length_mean, 2.4, 1e-12);
    ck_assert_double_eq_tol(result.return_mean, 4.8, 1e-12);
    ck_assert_double_eq_tol(result.return_std, 1.6, 1e-12);
    ck_assert_int_eq(atomic_load(&control.steps), 12);
    frl_policy_destroy(policy);
}
END_TEST

START_TEST(the_seed_alone_decides_the_score) {
    frl_policy *policy = policy_for(&frl_pendulum);
    frl_evaluation_config config = {.env = &frl_pendulum, .seed = 1, .episodes = 3, .max_steps = 1000};
    frl_evaluation first = evaluate(policy, config);
    ck_assert_double_eq(first.length_mean, 200);
    ck_assert_int_eq(first.capped_episodes, 0);
    ck_assert_double_gt(first.return_std, 0);
    ck_assert_double_eq(evaluate(policy, config).return_mean, first.return_mean);
    config.seed = 2;
    ck_assert_double_ne(evaluate(policy, config).return_mean, first.return_mean);
    frl_policy_destroy(policy);
}
END_TEST

START_TEST(a_policy_that_does_not_fit_is_refused) {
    static const struct {
        const frl_spaces *trained_on;
        frl_spaces env;
        const char *text;
    } CASES[] = {
        {&BOX,
         {2, .action = {.size = 2}},
         "does not fit Ladder-v0: it reads observations of size 1, and the env's have size 2"},
        {&BOX, {1, .action = {.size = 3}}, "its actions have size 2"},
        {&BOX,
         {1, .action = {.size = 2, .low = {-1, -1}, .high = {1, 2}}},
         "its action 1 spans [-1, 3], and the env accepts [-1, 2]"},
        {&CHOICE, {1, .action = {.size = 1}}, "its actions are discrete, and the env's are continuous"},
        {&CHOICE,
         {1, .action = {.kind = FRL_ACTION_DISCRETE, .size = 1, .count = 3}},
         "3 actions from -1, and the env has 3 from 0"},
    };
    for (size_t i = 0; i < FRL_COUNT(CASES); i++) {
        frl_env_type env = ladder(CASES[i].trained_on);
        frl_policy *policy = policy_for(&env);
        env = ladder(&CASES[i].env);
        frl_error error;
        frl_evaluation result;
        frl_evaluation_config config = {.env = &env, .episodes = 1, .max_steps = 1};
        FRL_ASSERT_FAILS(frl_evaluate(&config, policy, frl_cpu_backend(), &result, &error), error,
                         FRL_BAD_INPUT, CASES[i].text);
        frl_policy_destroy(policy);
    }
}
END_TEST

START_TEST(it_can_be_stopped_and_needs_an_episode) {
    frl_policy *policy = policy_for(&frl_cartpole);
    frl_env_control control = {.stop = true};
    frl_evaluation_config config = {.env = &frl_cartpole, .episodes = 1, .max_steps = 1, .control = &control};
    frl_error error;
    frl_evaluation result;
    FRL_ASSERT_FAILS(frl_evaluate(&config, policy, frl_cpu_backend(), &result, &error), error, FRL_CANCELLED,
                     "stopped");
    config.episodes = 0;
    FRL_ASSERT_FAILS(frl_evaluate(&config, policy, frl_cpu_backend(), &result, &error), error, FRL_BAD_INPUT,
                     "0 episodes");
    frl_policy_destroy(policy);
}
END_TEST

// With the real agent.
START_TEST(a_diverged_policy_is_told_from_a_bad_env) {
    const frl_env_type *const envs[] = {&frl_pendulum, &frl_cartpole};
    for (size_t i = 0; i < FRL_COUNT(envs); i++) {
        frl_policy *policy = policy_for(envs[i]);
        size_t bytes = frl_policy_weight_count(policy) * sizeof(float);
        void *weights = malloc(bytes);
        ck_assert_ptr_nonnull(weights);
        frl_policy_set_weights(policy, memset(weights, 0xff, bytes)); // all NaN
        free(weights);

        frl_error error;
        frl_evaluation result;
        frl_evaluation_config config = {.env = envs[i], .episodes = 1, .max_steps = 10};
        FRL_ASSERT_FAILS(frl_evaluate(&config, policy, frl_cpu_backend(), &result, &error), error,
                         FRL_DIVERGED, "evaluation episode 0, step 1");

        frl_chunk chunk;
        frl_agent *agent = frl_agent_create(policy, frl_cpu_backend(), &error);
        frl_collector *collector =
            frl_collector_create(&(frl_collector_config){.env = envs[i], .slots = 2, .max_steps = 1}, &error);
        FRL_ASSERT_OK(agent && collector, error);
        FRL_ASSERT_FAILS(frl_collector_run(collector, agent, &(frl_order){.steps = 1}, &chunk, &error), error,
                         FRL_DIVERGED, "slot 0, step 1");
        frl_collector_destroy(collector);
        frl_agent_destroy(agent);
        frl_policy_destroy(policy);
    }
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("evaluate", returns_are_summarised_and_long_episodes_are_capped,
                     the_seed_alone_decides_the_score, a_policy_that_does_not_fit_is_refused,
                     it_can_be_stopped_and_needs_an_episode, a_diverged_policy_is_told_from_a_bad_env);
}
