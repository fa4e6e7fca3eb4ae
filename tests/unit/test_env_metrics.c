// link: frl_env frl_proto
#include "backends/backends.h"
#include "core/env/collector.h"
#include "core/env/evaluate.h"
#include "core/env/plain.h"
#include "core/policy/layout.h"
#include "proto/messages.h"
#include "tests/unit/harness.h"
#include "tests/unit/resumable.h"

#include <math.h>

static frl_error error;

// Episodes are cut after 3 steps. Each step pays the action, and reports its number under every kind of
// metric. Of the actions -1 to 2, the mask forbids 0, and from step `*task` on all of them.
enum { SUM, EACH, LAST, NEVER };

static bool counter_open(frl_env *env, frl_error *failure) {
    env->spaces = (frl_spaces){1, .action = {FRL_ACTION_DISCRETE, .size = 1, .count = 4, .start = -1}};
    frl_env_metric(env->metrics, "reward/sum", FRL_EPISODE_SUM);
    frl_env_metric(env->metrics, "info/each", FRL_EACH_REPORT);
    frl_env_metric(env->metrics, FRL_SUCCESS_METRIC, FRL_EPISODE_LAST);
    frl_env_metric(env->metrics, "termination/never", FRL_EPISODE_SUM);
    return frl_spaces_add_mask(&env->spaces, failure) && frl_plain_env_allocate(env, sizeof(int), failure);
}

static void observe(const frl_env *env, int age, float *observation) {
    float open = age < *(const int *)env->type->task ? 1 : 0;
    memcpy(observation, (float[]){(float)age, open, 0, open, open}, 5 * sizeof(float));
}

static bool counter_reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *failure) {
    (void)rng, (void)failure;
    observe(env, ((int *)env->data)[slot] = 0, observation);
    return true;
}

static bool counter_step(frl_env *env, const frl_env_step *step, frl_error *failure) {
    (void)failure;
    for (int slot = 0; slot < env->slots; slot++) {
        int age = ++((int *)env->data)[slot];
        ck_assert_float_ne(step->actions[slot], 0);
        for (int metric = SUM; metric <= LAST; metric++) {
            frl_env_report(env->metrics, slot, metric, age);
            frl_env_report(env->metrics, slot, metric, NAN);
        }
        observe(env, age, step->observations + 5 * slot);
        step->rewards[slot] = step->actions[slot];
        step->flags[slot] = 0;
    }
    return true;
}

static frl_env_type counter(const int *dead_end) {
    return (frl_env_type){.id = "Counter-v0",
                          .max_episode_steps = 3,
                          .task = dead_end,
                          .open = counter_open,
                          .reset = counter_reset,
                          .step = counter_step,
                          FRL_PLAIN_ENV};
}

static const int AT_THE_END = 3, EARLY = 2;

static void assert_total(frl_env_totals totals, const char *name, double sum, int64_t count) {
    for (int i = 0; i < totals.count; i++)
        if (strcmp(totals.items[i].name, name) == 0) {
            ck_assert_double_eq(totals.items[i].sum, sum);
            ck_assert_int_eq(totals.items[i].count, count);
            return;
        }
    ck_assert_int_eq(count, 0);
}

static frl_env_totals collect(frl_collector *collector, frl_agent *agent, int steps) {
    frl_chunk chunk;
    frl_order order = {.steps = steps, .random_steps = steps};
    FRL_ASSERT_OK(frl_collector_run(collector, agent, &order, &chunk, &error), error);
    return chunk.env_totals;
}

START_TEST(episodes_count_when_they_end_also_after_a_restore) {
    frl_env_type env = counter(&AT_THE_END);
    frl_collector_config config = {.env = &env, .slots = 2, .max_steps = 8};
    frl_collector *first = frl_collector_create(&config, &error);
    frl_collector *second = frl_collector_create(&config, &error);
    frl_settings settings;
    frl_core_budget budget = {.cores = 1};
    FRL_ASSERT_OK(frl_job_resolve(&(frl_job_arguments){.algo = "ppo", .env = env.id}, &settings, &error),
                  error);
    frl_trainer *trainer = frl_trainer_create(&settings, frl_collector_spaces(first), frl_cpu_backend(),
                                              &budget, (frl_trainer_hooks){0}, &error);
    FRL_ASSERT_OK(trainer, error);
    frl_agent *agent = frl_agent_create(frl_trainer_policy(trainer), frl_cpu_backend(), &error);

    frl_env_totals totals = collect(first, agent, 2);
    assert_total(totals, "info/each", 2 * (1 + 2), 4);
    ck_assert_int_eq(totals.count, 1);

    frl_buffer saved = {0};
    FRL_ASSERT_OK(frl_collector_save(first, &saved, &error), error);
    FRL_ASSERT_OK(frl_collector_restore(second, saved.data, saved.size, &error), error);
    totals = collect(second, agent, 5);
    assert_total(totals, "info/each", 2 * (3 + 1 + 2 + 3 + 1), 10);
    assert_total(totals, "reward/sum", 4 * 6, 4);
    assert_total(totals, FRL_SUCCESS_METRIC, 4 * 3, 4);
    assert_total(totals, "termination/never", 0, 4);

    frl_buffer_free(&saved);
    frl_agent_destroy(agent);
    frl_trainer_destroy(trainer);
    frl_collector_destroy(first);
    frl_collector_destroy(second);
}

START_TEST(baselines_keep_to_the_mask_and_to_their_time) {
    frl_env_type env = counter(&AT_THE_END);
    frl_evaluation_config config = {.env = &env, .episodes = 1000, .max_steps = 10};
    frl_evaluation result;
    FRL_ASSERT_OK(frl_evaluate_baseline(&config, FRL_ZERO_ACTIONS, INFINITY, &result, &error), error);
    ck_assert_double_eq(result.return_mean, -3);
    ck_assert_str_eq(result.env_metrics.rows[2].name, "reward/sum");
    ck_assert_double_eq(frl_env_tally_mean(&result.env_metrics, 2), 6);

    FRL_ASSERT_OK(frl_evaluate_baseline(&config, FRL_RANDOM_ACTIONS, INFINITY, &result, &error), error);
    ck_assert_double_eq_tol(result.return_mean, -1 + 1 + 2, 0.25);

    FRL_ASSERT_OK(frl_evaluate_baseline(&config, FRL_ZERO_ACTIONS, -1, &result, &error), error);
    ck_assert(result.episodes == 1 && result.capped_episodes == 1 && result.length_mean == 1);
    ck_assert_double_eq(frl_env_tally_mean(&result.env_metrics, 2), 1);
}

START_TEST(a_mask_must_allow_something_while_the_episode_goes_on) {
    frl_env_type env = counter(&EARLY);
    frl_evaluation_config config = {.env = &env, .episodes = 1, .max_steps = 10};
    frl_evaluation result;
    FRL_ASSERT_FAILS(frl_evaluate_baseline(&config, FRL_ZERO_ACTIONS, INFINITY, &result, &error), error,
                     FRL_ENV_FAILED, "step 2: the action mask allows nothing");
}

// The points fall at steps 24 and 48. Between them comes a checkpoint, with totals that wait to be reported.
START_TEST(the_trainer_reports_the_mean_since_the_last_point) {
    const frl_env_total totals[][2] = {{{"reward/b", 1, 1}, {"info/a", 5, 2}},
                                       {{"reward/b", 11, 3}, {"info/a", 1, 1}},
                                       {{"reward/b", 4, 1}, {"reward/b", 0, 1}}};
    tiny_job job;
    tiny_job_begin(&job, frl_algorithm_find("ppo"), FRL_ACTION_BOX);
    ck_assert(tiny_job_offer(&job, "steps=48") && tiny_job_offer(&job, "log_every=24"));
    resumable r;
    resumable_open(&r, &job);
    frl_run_dir *run = resumable_run_dir();
    for (int round = 0; round < 4; round++) {
        scripted_collect(&r.s, tiny_job_script);
        r.s.chunk.env_totals = (frl_env_totals){totals[round % 3], round < 3 ? 2 : 0};
        FRL_ASSERT_OK(scripted_learn(&r.s), r.s.error);
        if (round == 2)
            resumable_renew(&r, &job, run);
    }
    ck_assert_ptr_nonnull(strstr(r.metrics.data, "\n24 info/a 0x1p+1\n24 reward/b 0x1.8p+1\n"));
    ck_assert_ptr_nonnull(strstr(r.metrics.data, "\n48 reward/b 0x1p+1\n"));
    ck_assert_ptr_null(strstr(r.metrics.data, "48 info/a"));
    ck_assert(frl_run_dir_close(run, &error));
    resumable_close(&r);
}

START_TEST(no_name_passes_for_one_of_the_learners) {
    frl_env_metrics *metrics = frl_env_metrics_create(1);
    const char *unfit[] = {"charts/episodic_return", "info/", "info/a\nb", "info/\xFF", "speed"};
    for (size_t i = 0; i < FRL_COUNT(unfit); i++) {
        ck_assert_int_eq(frl_env_metric(metrics, unfit[i], FRL_EACH_REPORT), -1);
        Fastrl__V1__EnvTotal total = {.name = (char *)unfit[i], .count = 1};
        FRL_ASSERT_FAILS(frl_check_env_totals(&(Fastrl__V1__EnvTotal *){&total}, 1, &error), error,
                         FRL_BAD_INPUT, "unfit");
    }
    for (int i = 0; i <= FRL_MAX_ENV_METRICS; i++) {
        char name[32];
        snprintf(name, sizeof name, "info/%d", i);
        ck_assert_int_eq(frl_env_metric(metrics, name, FRL_EACH_REPORT), i < FRL_MAX_ENV_METRICS ? i : -1);
    }
    ck_assert_int_eq(frl_env_metric(metrics, "info/7", FRL_EACH_REPORT), 7);
    frl_env_metrics_destroy(metrics);
}

Suite *frl_test_suite(void) {
    return FRL_SUITE(
        "env_metrics", episodes_count_when_they_end_also_after_a_restore,
        baselines_keep_to_the_mask_and_to_their_time, a_mask_must_allow_something_while_the_episode_goes_on,
        the_trainer_reports_the_mean_since_the_last_point, no_name_passes_for_one_of_the_learners);
}
