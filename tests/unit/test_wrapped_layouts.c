// What transforms do with critic-only numbers, masks, and an env's own metrics.
// link: frl_env
#include "core/env/plain.h"
#include "core/env/wrapper.h"
#include "core/policy/layout.h"
#include "tests/unit/harness.h"

static frl_error error;

// After n steps it shows n, tells its critics 10 n and 100 n, and allows action 8 unless n is 4.
static void observe(int steps, float *observation) {
    float n = (float)steps;
    memcpy(observation, (float[]){n, 10 * n, 100 * n, 1, steps == 4 ? 0 : 1}, 5 * sizeof(float));
}

static bool open_counter(frl_env *env, frl_error *failure) {
    env->spaces.action = (frl_action_space){FRL_ACTION_DISCRETE, .size = 1, .count = 2, .start = 7};
    env->control_seconds = 0.25;
    frl_observation_part secret = {.size = 2, .rank = -1, .critic_only = true};
    return frl_spaces_add_part(&env->spaces, "steps", (frl_observation_part){.size = 1}, failure) &&
           frl_spaces_add_part(&env->spaces, "secret", secret, failure) &&
           frl_spaces_add_mask(&env->spaces, failure) && frl_plain_env_allocate(env, sizeof(int), failure);
}

static bool reset_counter(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *failure) {
    (void)rng, (void)failure;
    observe(((int *)env->data)[slot] = 1, observation);
    return true;
}

static bool step_counter(frl_env *env, const frl_env_step *step, frl_error *failure) {
    (void)failure;
    for (int slot = 0; slot < env->slots; slot++) {
        if (frl_slot_is_idle(step, slot))
            continue;
        observe(++((int *)env->data)[slot], step->observations + slot * env->spaces.observation_size);
        step->rewards[slot] = 1;
        step->flags[slot] = 0;
        frl_env_report(env->metrics, slot, frl_env_metric(env->metrics, "info/ticks", FRL_EACH_REPORT), 1);
    }
    return true;
}

static void unload_counter(const frl_env_type *type) {
    (void)type;
}

static const frl_env_type counter = {.id = "Counter",
                                     .unsaveable = true,
                                     .open = open_counter,
                                     .reset = reset_counter,
                                     .step = step_counter,
                                     .unload = unload_counter,
                                     FRL_PLAIN_ENV};

enum { SLOTS = 2, WIDTH = 3 * 3 + 2 };

static frl_env_wrapper wrapper;
static float rows[SLOTS][WIDTH], rewards[SLOTS];

static frl_env *start(int repeat) {
    frl_transforms transforms = {.action_repeat = repeat, .frame_stack = 3};
    frl_env *env = frl_env_create(frl_env_wrap(&wrapper, &counter, transforms), SLOTS, &error);
    FRL_ASSERT_OK(env, error);
    ck_assert_int_eq(env->spaces.observation_size, WIDTH);
    for (int slot = 0; slot < SLOTS; slot++)
        FRL_ASSERT_OK(env->type->reset(env, slot, NULL, rows[slot], &error), error);
    return env;
}

static void advance(frl_env *env, const float *actions) {
    frl_env_step step = {actions, .observations = rows[0], .rewards = rewards, .flags = (uint8_t[SLOTS]){0}};
    FRL_ASSERT_OK(env->type->step(env, &step, &error), error);
}

START_TEST(frames_are_stacked_part_by_part_with_the_latest_mask) {
    const float expected[][WIDTH] = {
        {0, 0, 1, 0, 0, 0, 0, 10, 100, 1, 1},
        {0, 1, 2, 0, 0, 10, 100, 20, 200, 1, 1},
        {1, 2, 3, 10, 100, 20, 200, 30, 300, 1, 1},
        {2, 3, 4, 20, 200, 30, 300, 40, 400, 1, 0},
    };
    frl_env *env = start(1);
    ck_assert(env->spaces.critic_only_size == 6 && env->spaces.mask_size == 2 &&
              env->spaces.layout.part_count == 2);
    FRL_ASSERT_OK(frl_spaces_check_layout(&env->spaces, &error), error);
    for (size_t i = 0; i < FRL_COUNT(expected); i++) {
        for (int col = 0; col < WIDTH; col++)
            ck_assert_float_eq(rows[1][col], expected[i][col]);
        advance(env, (float[]){7, 7});
    }
    frl_env_destroy(env);
}

START_TEST(an_action_is_repeated_only_while_it_is_allowed) {
    frl_env *env = start(5);
    advance(env, (float[]){7, 8});
    ck_assert(rewards[0] == 5 && rows[0][2] == 6);
    ck_assert(rewards[1] == 3 && rows[1][2] == 4 && rows[1][WIDTH - 1] == 0);
    frl_env_destroy(env);
}

START_TEST(the_wrapper_speaks_for_the_inner_env) {
    frl_env *env = start(3);
    ck_assert_double_eq(env->control_seconds, 0.75);
    ck_assert(env->type->unsaveable && !env->type->unload);
    advance(env, (float[]){7, 7});
    frl_env_totals totals = frl_env_metrics_take(env->metrics);
    ck_assert_int_eq(totals.count, 1);
    ck_assert_str_eq(totals.items[0].name, "info/ticks");
    ck_assert_double_eq(totals.items[0].sum, 3 * SLOTS);
    frl_env_destroy(env);
    ck_assert(!frl_env_wrap(&wrapper, &counter, (frl_transforms){0})->unload);
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("wrapped_layouts", frames_are_stacked_part_by_part_with_the_latest_mask,
                     an_action_is_repeated_only_while_it_is_allowed, the_wrapper_speaks_for_the_inner_env);
}
