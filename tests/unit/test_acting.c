// Real policies, through their file, in the real collector and evaluation.
// link: frl_env
#include "backends/backends.h"
#include "core/algo/learner.h"
#include "core/env/collector.h"
#include "core/env/evaluate.h"
#include "core/env/plain.h"
#include "core/job/trainer.h"
#include "core/policy/internal.h"
#include "tests/unit/job_text.h"

#include <math.h>
#include <stdio.h>

enum { EPISODE_STEPS = 7 };

// The wall always looks the same, and pays the first number of the action. Its `task` is its action space.
static bool wall_open(frl_env *env, frl_error *error) {
    env->spaces = (frl_spaces){2, .action = *(const frl_action_space *)env->type->task};
    return frl_plain_env_allocate(env, 1, error);
}

static bool wall_reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    (void)env, (void)slot, (void)rng, (void)error;
    observation[0] = 3;
    observation[1] = -4;
    return true;
}

static bool wall_step(frl_env *env, const frl_env_step *step, frl_error *error) {
    for (int slot = 0; slot < env->slots; slot++) {
        wall_reset(env, slot, NULL, step->observations + 2 * slot, error);
        step->rewards[slot] = step->actions[slot * env->spaces.action.size];
        step->flags[slot] = 0;
    }
    return true;
}

static frl_env_type wall(const frl_action_space *actions) {
    return (frl_env_type){.id = "Wall-v0",
                          .max_episode_steps = EPISODE_STEPS,
                          .task = actions,
                          .open = wall_open,
                          .reset = wall_reset,
                          .step = wall_step,
                          FRL_PLAIN_ENV};
}

static const frl_action_space BOX = {FRL_ACTION_BOX, .size = 2, .low = {-1, -1}, .high = {1, 1}};
static const frl_action_space CHOICE = {FRL_ACTION_DISCRETE, .size = 1, .count = 100};
static const frl_action_space DIALS = {FRL_ACTION_MULTI_DISCRETE, .size = 2, .counts = {3, 2},
                                       .starts = {-5, 9}};
static const frl_action_space SWITCHES = {FRL_ACTION_MULTI_BINARY, .size = 3};

static frl_policy *through_file(const frl_policy *policy) {
    frl_error error;
    frl_buffer file = {0};
    FRL_ASSERT_OK(frl_policy_encode(policy, &file, &error), error);
    frl_policy *loaded = frl_policy_decode(file.data, file.size, &error);
    FRL_ASSERT_OK(loaded, error);
    frl_buffer_free(&file);
    return loaded;
}

static frl_trainer *try_trainer(const char *job, const frl_action_space *actions, frl_error *error) {
    static frl_core_budget budget = {.cores = 1};
    frl_settings settings = frl_job_text_settings(job);
    return frl_trainer_create(&settings, &(frl_spaces){2, .action = *actions}, frl_cpu_backend(), &budget,
                              (frl_trainer_hooks){0}, error);
}

// Untrained, with `fill` for every weight of its layers.
static frl_policy *policy_for(const char *job, const frl_action_space *actions, float fill) {
    frl_error error;
    frl_trainer *trainer = try_trainer(job, actions, &error);
    FRL_ASSERT_OK(trainer, error);
    frl_policy *policy = through_file(frl_trainer_policy(trainer));
    frl_trainer_destroy(trainer);

    float *weight = policy->weights;
    for (int id = 1; id < policy->graph->state_count; id++) {
        const frl_state_def *state = &policy->graph->states[id];
        for (size_t i = 0; state->weights && i < frl_state_items(state); i++, weight++)
            if (strstr(state->name, ".weight") || strstr(state->name, ".bias"))
                *weight = fill;
    }
    return policy;
}

enum { SLOTS = 67, STEPS = 100 }; // more slots than one run of a policy takes

typedef struct {
    float actions[STEPS][SLOTS][3], rewards[STEPS][SLOTS];
} record;

static bool try_collecting(const frl_policy *policy, int first_slot, int slots, int chunk_steps, record *into,
                           frl_error *error) {
    const frl_action_space *actions = &frl_policy_spaces(policy)->action;
    frl_env_type env = wall(actions);
    frl_collector_config config = {.env = &env,
                                   .first_slot = first_slot,
                                   .slots = slots,
                                   .max_steps = chunk_steps,
                                   .needs = frl_policy_needs(policy)};
    frl_collector *collector = frl_collector_create(&config, error);
    frl_agent *agent = frl_agent_create(policy, frl_cpu_backend(), error);
    FRL_ASSERT_OK(collector && agent, *error);
    bool fine = true;
    for (int at = 0; fine && at < STEPS; at += chunk_steps) {
        frl_chunk chunk;
        frl_order order = {.first_step = at, .steps = FRL_MIN(chunk_steps, STEPS - at)};
        fine = frl_collector_run(collector, agent, &order, &chunk, error);
        for (int row = 0; fine && row < order.steps * slots; row++) {
            int step = at + row / slots;
            int slot = first_slot + row % slots;
            memcpy(into->actions[step][slot], chunk.actions + row * actions->size,
                   actions->size * sizeof(float));
            into->rewards[step][slot] = chunk.rewards[row];
        }
    }
    frl_agent_destroy(agent);
    frl_collector_destroy(collector);
    return fine;
}

// Also checks that other leases and chunks give the same.
static const record *collect(const frl_policy *policy) {
    static record whole;
    static record parts;
    frl_error error;
    FRL_ASSERT_OK(try_collecting(policy, 0, SLOTS, STEPS, &whole, &error), error);
    FRL_ASSERT_OK(try_collecting(policy, 0, 1, 1, &parts, &error), error);
    FRL_ASSERT_OK(try_collecting(policy, 1, SLOTS - 1, 9, &parts, &error), error);
    ck_assert_mem_eq(&whole, &parts, sizeof whole);
    return &whole;
}

static bool try_evaluating(const frl_policy *policy, const frl_action_space *actions, frl_evaluation *result,
                           frl_error *error) {
    frl_env_type env = wall(actions);
    frl_evaluation_config config = {.env = &env, .episodes = 3, .max_steps = 100};
    return frl_evaluate(&config, policy, frl_cpu_backend(), result, error);
}

static frl_node count_up(frl_learner *learner) {
    frl_node count = frl_shift(learner->graph, frl_recall(learner, 1), 1);
    frl_remember(learner, count);
    return count;
}

// Its action counts the episode's steps. While it explores, it adds 10 times the slot's.
static frl_policy *counting_policy(void) {
    frl_error error;
    frl_learner learner = {
        .graph = frl_graph_create(0, &error), frl_job_text_settings(PPO_JOB), {2, .action = CHOICE}};
    frl_graph *g = learner.graph;
    learner.normalizer = frl_normalizer_declare(learner.graph, &learner.settings, &learner.spaces);
    frl_acting_declare(&learner);
    frl_begin_act(&learner);
    frl_end_act(&learner, count_up(&learner));
    frl_begin_explore(&learner, &(frl_node){0});
    frl_node count = count_up(&learner);
    frl_node action = frl_add(g, count, frl_scale(g, frl_acting_step(&learner), 10));
    frl_end_explore(&learner, (frl_sample){.action = action});

    frl_policy *own = frl_acting_extract(&learner, &error);
    FRL_ASSERT_OK(own, error);
    frl_policy *policy = through_file(own);
    frl_policy_destroy(own);
    frl_learner_release(&learner);
    return policy;
}

START_TEST(memory_lasts_for_an_episode_and_the_step_number_for_the_job) {
    frl_policy *policy = counting_policy();
    const record *r = collect(policy);
    int wrong = 0;
    for (int step = 0; step < STEPS; step++)
        for (int slot = 0; slot < SLOTS; slot++)
            wrong += r->rewards[step][slot] != (float)(10 * step + step % EPISODE_STEPS + 1);
    ck_assert_int_eq(wrong, 0);

    frl_error error;
    frl_evaluation result;
    FRL_ASSERT_OK(try_evaluating(policy, &CHOICE, &result, &error), error);
    ck_assert_double_eq(result.return_mean, 1 + 2 + 3 + 4 + 5 + 6 + 7);
    frl_policy_destroy(policy);
}

#define PPO_SDE PPO_JOB "net_arch: []\nuse_sde: true\nlog_std_init: -3\n"
#define SAC_SDE SAC_JOB "net_arch: []\nuse_sde: true\n"

START_TEST(sde_noise_is_new_exactly_when_it_is_due) {
    static const struct {
        const char *job;
        int period, steps;
    } CASES[] = {
        {PPO_SDE "n_steps: 10", 10, 10},
        {PPO_SDE "n_steps: 10\nsde_sample_freq: 4", 10, 4},
        {PPO_SDE "n_steps: 10\nsde_sample_freq: 64", 10, 10},
        {SAC_SDE, 1, 1},
        {SAC_SDE "train_freq: 8\nsde_sample_freq: 3", 8, 3},
        {SAC_SDE "train_freq: [1, episode]", EPISODE_STEPS, EPISODE_STEPS},
        {SAC_SDE "train_freq: [1, episode]\nsde_sample_freq: 5", EPISODE_STEPS, 5},
    };
    for (size_t i = 0; i < FRL_COUNT(CASES); i++) {
        frl_policy *policy = policy_for(CASES[i].job, &BOX, 0);
        const record *r = collect(policy);
        int wrong = 0;
        for (int step = 1; step < STEPS; step++)
            for (int slot = 0; slot < SLOTS; slot++) {
                bool due = step % CASES[i].period % CASES[i].steps == 0;
                wrong += due != (r->actions[step][slot][0] != r->actions[step - 1][slot][0]);
            }
        ck_assert_msg(wrong == 0, "%s: %d steps are wrong", CASES[i].job, wrong);
        frl_policy_destroy(policy);
    }
}

// The features have length 5, so the noise is normal with 5 times the matrix's standard deviation.
START_TEST(sde_noise_is_normal_and_independent_across_holds_slots_and_dimensions) {
    enum { SQUARE, FOURTH, MEAN, NEXT_HOLD, NEXT_SLOT, NEXT_DIMENSION, STATISTICS };
    const double expected[STATISTICS] = {1, 3};
    const double spread[STATISTICS] = {sqrt(2), sqrt(96), 1, 1, 1, 1};
    const char *const jobs[] = {PPO_SDE "sde_sample_freq: 2", PPO_SDE "sde_sample_freq: 2\nfull_std: false"};
    const double std = 5 * exp(-3);
    for (size_t i = 0; i < FRL_COUNT(jobs); i++) {
        frl_policy *policy = policy_for(jobs[i], &BOX, 0);
        const record *r = collect(policy);
        double sums[STATISTICS] = {0};
        int count = 0;
        for (int step = 0; step < STEPS - 2; step += 2)
            for (int slot = 0; slot < SLOTS - 1; slot++, count++) {
                double z = r->actions[step][slot][0] / std;
                sums[SQUARE] += z * z;
                sums[FOURTH] += z * z * z * z;
                sums[MEAN] += z;
                sums[NEXT_HOLD] += z * r->actions[step + 2][slot][0] / std;
                sums[NEXT_SLOT] += z * r->actions[step][slot + 1][0] / std;
                sums[NEXT_DIMENSION] += z * r->actions[step][slot][1] / std;
            }
        for (int k = 0; k < STATISTICS; k++)
            ck_assert_double_eq_tol(sums[k] / count, expected[k], 4 * spread[k] / sqrt(count));
        frl_policy_destroy(policy);
    }
}

START_TEST(sde_at_warmup_takes_the_place_of_uniform_actions) {
    for (int at_warmup = 0; at_warmup < 2; at_warmup++) {
        frl_error error;
        frl_trainer *trainer =
            try_trainer(at_warmup ? SAC_SDE "use_sde_at_warmup: true" : SAC_SDE, &BOX, &error);
        FRL_ASSERT_OK(trainer, error);
        frl_order order = frl_trainer_order(trainer, 0);
        ck_assert_int_eq(order.random_steps, at_warmup ? 0 : order.steps);
        frl_trainer_destroy(trainer);
    }
}

START_TEST(multi_discrete_actions_begin_at_their_starts) {
    frl_policy *policy = policy_for(PPO_JOB, &DIALS, 0);
    ck_assert_mem_eq(&frl_policy_spaces(policy)->action, &DIALS, sizeof DIALS);
    const record *r = collect(policy);
    for (int step = 0; step < STEPS; step++)
        ck_assert_float_eq(r->rewards[step][0], r->actions[step][0][0] - 5);

    frl_error error;
    frl_evaluation result;
    FRL_ASSERT_OK(try_evaluating(policy, &DIALS, &result, &error), error);
    ck_assert_double_eq(result.return_mean, -5 * EPISODE_STEPS);
    frl_action_space other = DIALS;
    other.starts[1] = 8;
    FRL_ASSERT_FAILS(try_evaluating(policy, &other, &result, &error), error, FRL_BAD_INPUT,
                     "dimension 1: it picks among 2 actions from 9, and the env has 2 from 8");
    FRL_ASSERT_FAILS(try_evaluating(policy, &SWITCHES, &result, &error), error, FRL_BAD_INPUT,
                     "its actions are multi-discrete, and the env's are multi-binary");
    frl_policy_destroy(policy);
}

START_TEST(a_diverged_policy_shows_whatever_its_actions) {
    static const struct {
        const char *job;
        const frl_action_space *actions;
    } CASES[] = {{PPO_JOB, &CHOICE},
                 {PPO_JOB, &DIALS},
                 {PPO_JOB, &SWITCHES},
                 {DQN_JOB "steps: 100", &CHOICE},
                 {PPO_SDE "squash_output: true", &BOX},
                 {SAC_SDE, &BOX}};
    static record unused;
    for (size_t i = 0; i < FRL_COUNT(CASES); i++) {
        frl_error error;
        frl_evaluation result;
        frl_policy *policy = policy_for(CASES[i].job, CASES[i].actions, NAN);
        FRL_ASSERT_FAILS(try_evaluating(policy, CASES[i].actions, &result, &error), error, FRL_DIVERGED,
                         "evaluation episode 0, step 1");
        FRL_ASSERT_FAILS(try_collecting(policy, 0, 1, 1, &unused, &error), error, FRL_DIVERGED, "slot 0");
        frl_policy_destroy(policy);
    }
}

static frl_action_space widened(frl_action_space space, int size) {
    for (space.size = 1; space.size < size; space.size++) {
        space.low[space.size] = space.low[0];
        space.high[space.size] = space.high[0];
        if (space.kind == FRL_ACTION_MULTI_DISCRETE)
            space.counts[space.size] = space.counts[0];
    }
    return space;
}

START_TEST(jobs_fit_the_graph_up_to_the_limits_and_are_refused_past_them) {
    static const frl_action_space open_box = {FRL_ACTION_BOX, .size = 1, .low = {0}, .high = {INFINITY}};
    static const struct {
        const char *job;
        const frl_action_space *actions;
        int size;
        const char *refusal;
    } CASES[] = {
        {PPO_JOB, &DIALS, FRL_MAX_MULTI_DISCRETE_SIZE, NULL},
        {PPO_JOB, &SWITCHES, FRL_MAX_ACTION_SIZE, NULL},
        {"algo: crossq\nenv: x\nuse_sde: true\nnet_arch: [4, 4]\nsteps: 9", &BOX, FRL_MAX_SDE_ACTION_SIZE,
         NULL},
        {PPO_SDE, &BOX, FRL_MAX_SDE_ACTION_SIZE + 1, "2 features x 129 action dimensions"},
        {SAC_JOB "use_sde: true\nnet_arch: [16384]", &BOX, 9, "narrow the actor's last hidden layer"},
        {PPO_SDE "squash_output: true", &open_box, 1, "squash_output needs bounded actions"},
        {PPO_JOB "use_sde: true", &SWITCHES, 1, "use_sde does not apply to CartPole-v1"},
        {PPO_JOB "action_bounds: [0, 1]", &DIALS, 2, "whose actions are multi-discrete; remove it"},
        {DQN_JOB, &DIALS, 2, "dqn cannot train CartPole-v1, whose actions are multi-discrete"},
        {SAC_JOB, &SWITCHES, 2, "sac cannot train Pendulum-v1, whose actions are multi-binary"},
    };
    for (size_t i = 0; i < FRL_COUNT(CASES); i++) {
        frl_error error;
        frl_action_space actions = widened(*CASES[i].actions, CASES[i].size);
        if (CASES[i].refusal)
            FRL_ASSERT_FAILS(try_trainer(CASES[i].job, &actions, &error), error, FRL_BAD_INPUT,
                             CASES[i].refusal);
        else
            frl_policy_destroy(policy_for(CASES[i].job, &actions, 0));
    }
}

START_TEST(sde_settings_without_effect_are_refused) {
    static const char *const cases[][2] = {
        {PPO_JOB "sde_sample_freq: 4", "has no effect without use_sde"},
        {PPO_JOB "squash_output: true", "has no effect without use_sde"},
        {SAC_JOB "log_std_init: -2", "has no effect without use_sde"},
        {SAC_SDE "use_sde_at_warmup: true\nlearning_starts: 0", "has no effect"},
        {SAC_SDE "full_std: false", "full_std"},
        {PPO_SDE "clip_mean: 1", "clip_mean"},
        {PPO_SDE "sde_sample_freq: 0", "sde_sample_freq"},
        {DQN_JOB "use_sde: true", "use_sde"},
    };
    frl_assert_jobs_refused(cases, FRL_COUNT(cases));
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("acting", memory_lasts_for_an_episode_and_the_step_number_for_the_job,
                     sde_noise_is_new_exactly_when_it_is_due,
                     sde_noise_is_normal_and_independent_across_holds_slots_and_dimensions,
                     sde_at_warmup_takes_the_place_of_uniform_actions,
                     multi_discrete_actions_begin_at_their_starts,
                     a_diverged_policy_shows_whatever_its_actions,
                     jobs_fit_the_graph_up_to_the_limits_and_are_refused_past_them,
                     sde_settings_without_effect_are_refused);
}
