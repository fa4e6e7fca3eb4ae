// link: frl_env frl_mujoco
// What a task's env promises its caller. tests/reference/envs checks the numbers.
#include "core/env/task/task_env.h"
#include "core/replay/chunk.h"
#include "tests/unit/harness.h"
#include "tests/unit/task_rig.h"

#include <math.h>
#include <stdio.h>

#define HEAD "version: 1\nmodel: crab.xml\n"
#define PLAIN_TERMS "observations: {all: qpos}\nrewards: {alive: 1}\n"

enum { EPISODE_STEPS = 12 };

// Episodes are cut short, so that there are several.
static void advance(task_rig *r, int step) {
    FRL_ASSERT_OK(task_rig_step(r, NULL), r->error);
    for (int slot = 0; slot < r->env->slots; slot++)
        if (r->flags[slot] || step % EPISODE_STEPS == EPISODE_STEPS - 1)
            FRL_ASSERT_OK(task_rig_reset(r, slot), r->error);
}

static void assert_same(const task_rig *a, int a_slot, const task_rig *b, int b_slot) {
    ck_assert_mem_eq(a->observations + a_slot * a->size, b->observations + b_slot * b->size,
                     a->size * sizeof(float));
    ck_assert_mem_eq(&a->rewards[a_slot], &b->rewards[b_slot], sizeof(float));
    ck_assert_int_eq(a->flags[a_slot], b->flags[b_slot]);

    char states[2][8192];
    ck_assert_uint_le(a->env->state_bytes, sizeof states[0]);
    a->type->save(a->env, a_slot, states[0]);
    b->type->save(b->env, b_slot, states[1]);
    ck_assert(memcmp(states[0], states[1], a->env->state_bytes) == 0);
}

START_TEST(a_slot_does_not_depend_on_its_neighbours) {
    task_rig together;
    task_rig alone;
    FRL_ASSERT_OK(task_rig_start(&together, TASK_RIG_CRAB, NULL, 0, 3), together.error);
    FRL_ASSERT_OK(task_rig_start(&alone, TASK_RIG_CRAB, NULL, 1, 1), alone.error);
    for (int step = 0; step < 4 * EPISODE_STEPS; step++) {
        advance(&together, step);
        advance(&alone, step);
        assert_same(&together, 1, &alone, 0);
        ck_assert_float_ne(together.observations[together.size - 3],
                           alone.observations[alone.size - 3]); // masses
    }

    task_rig before = together;
    FRL_ASSERT_OK(task_rig_step(&together, (bool[]){false, true, false}), together.error);
    assert_same(&together, 1, &alone, 0);
    ck_assert_uint_eq(together.rngs[1].position, before.rngs[1].position);
    task_rig_stop(&together);
    task_rig_stop(&alone);
}
END_TEST

// The copy's own model was randomised otherwise.
START_TEST(a_restored_slot_goes_on_bit_for_bit) {
    task_rig first;
    task_rig copy;
    FRL_ASSERT_OK(task_rig_start(&first, TASK_RIG_CRAB, NULL, 0, 1), first.error);
    FRL_ASSERT_OK(task_rig_start(&copy, TASK_RIG_CRAB, NULL, 7, 1), copy.error);
    for (int step = 0; step < 4 * EPISODE_STEPS; step++) {
        if (step % 5 == 0) {
            FRL_ASSERT_OK(task_rig_reset(&copy, 0) && task_rig_step(&copy, NULL), copy.error);
            char unaligned[8192];
            first.type->save(first.env, 0, unaligned + 1);
            copy.type->restore(copy.env, 0, unaligned + 1);
            copy.rngs[0] = first.rngs[0];
        }
        advance(&first, step);
        advance(&copy, step);
        assert_same(&first, 0, &copy, 0);
    }
    task_rig_stop(&first);
    task_rig_stop(&copy);
}
END_TEST

static frl_env_total total_of(frl_env_totals totals, const char *name) {
    for (int i = 0; i < totals.count; i++)
        if (strcmp(totals.items[i].name, name) == 0)
            return totals.items[i];
    ck_abort_msg("no metric %s", name);
}

START_TEST(each_term_and_cause_is_a_metric) {
    const char *path = task_rig_write(HEAD "observations: {step: step}\n"
                                           "rewards: {count: step, end: -10 * terminated}\n"
                                           "terminations: {late: 3 * (step >= 4), never: false}\n"
                                           "info: {double: 2 * step}\nsuccess: step - 1\n",
                                      NULL, NULL);
    task_rig r;
    FRL_ASSERT_OK(task_rig_start(&r, path, NULL, 0, 2), r.error);
    for (int step = 1; step <= 4; step++) {
        FRL_ASSERT_OK(task_rig_step(&r, (bool[]){false, step > 1}), r.error);
        ck_assert_float_eq(r.rewards[0], step == 4 ? -6 : step);
        ck_assert_int_eq(r.flags[0], step == 4 ? FRL_STEP_TERMINATED : 0);
    }
    frl_env_metrics_end_episode(r.env->metrics, 0);
    frl_env_metrics_end_episode(r.env->metrics, 1);

    static const frl_env_total expected[] = {{"reward/count", 10 + 1, 2}, {"reward/end", -10, 2},
                                             {"termination/late", 1, 2},  {"termination/never", 0, 2},
                                             {"info/double", 20 + 2, 5},  {"charts/success_rate", 1, 2}};
    frl_env_totals totals = frl_env_metrics_take(r.env->metrics);
    ck_assert_int_eq(totals.count, FRL_COUNT(expected));
    for (size_t i = 0; i < FRL_COUNT(expected); i++) {
        ck_assert_double_eq(total_of(totals, expected[i].name).sum, expected[i].sum);
        ck_assert_int_eq(total_of(totals, expected[i].name).count, expected[i].count);
    }
    task_rig_stop(&r);
}
END_TEST

START_TEST(the_env_describes_itself) {
    task_rig r;
    FRL_ASSERT_OK(task_rig_start(&r, TASK_RIG_CRAB, NULL, 0, 1), r.error);
    const frl_spaces *spaces = &r.env->spaces;
    ck_assert(spaces->observation_size == 27 && spaces->critic_only_size == 3 &&
              spaces->layout.part_count == 9);
    ck_assert_str_eq(spaces->layout.parts[3].name, "joints");
    ck_assert(spaces->layout.parts[3].size == 4 && spaces->layout.parts[7].critic_only);
    ck_assert_double_eq(r.env->control_seconds, 0.02);
    ck_assert_int_eq(r.type->max_episode_steps, 50);
    ck_assert_str_eq(r.type->simulator_version(), mj_versionString());
    uint64_t hashes[2];
    FRL_ASSERT_OK(r.type->model_hash(r.type, &hashes[0], &r.error), r.error);
    task_rig_stop(&r);

    FRL_ASSERT_OK(task_rig_start(&r, task_rig_write(HEAD PLAIN_TERMS, NULL, NULL), NULL, 0, 1), r.error);
    ck_assert_str_eq(r.env->spaces.layout.action_names, "right\nleft_hip\n");
    ck_assert(r.env->spaces.action.low[1] == -2 && r.env->spaces.action.high[1] == 2);
    ck_assert(r.type->model_hash(r.type, &hashes[1], &r.error) && hashes[0] != hashes[1]);
    task_rig_stop(&r);
}
END_TEST

// The crab's controls read the joints' speeds before every physics step.
START_TEST(a_blown_up_simulation_ends_its_episode_and_the_next_is_sound) {
    static const double SPEEDS[] = {1e11, 9e9, NAN};
    task_rig r;
    FRL_ASSERT_OK(task_rig_start(&r, TASK_RIG_CRAB, NULL, 0, 1), r.error);
    const mjModel *model = NULL;
    const mjData *data = NULL;
    ck_assert(frl_task_slot(r.env, 0, &model, &data));
    for (size_t i = 0; i < FRL_COUNT(SPEEDS); i++) {
        FRL_ASSERT_OK(task_rig_reset(&r, 0) && task_rig_step(&r, NULL), r.error);
        ck_assert_int_eq(r.flags[0], 0);
        task_rig before = r;
        data->qvel[6] = SPEEDS[i];
        FRL_ASSERT_OK(task_rig_step(&r, NULL), r.error);
        ck_assert_int_eq(r.flags[0], FRL_STEP_TRUNCATED | FRL_STEP_UNSTABLE);
        ck_assert_float_eq(r.rewards[0], 0);
        ck_assert_mem_eq(r.observations, before.observations, sizeof r.observations);
    }
    task_rig_stop(&r);
}
END_TEST

START_TEST(a_bad_value_is_reported_by_name) {
    static const char *const CASES[][2] = {
        {"observations: {x: 1}\nrewards:\n  fine: 1\n  ratio: 1 / (step - 2)",
         "task.yaml:6: ratio: the reward term is infinite"},
        {"observations: {x: 1}\nrewards: {huge: 1e39}", "task.yaml:4: huge: the reward term is infinite"},
        {"observations: {root: sqrt(1 - step)}\nrewards: {r: 1}",
         "task.yaml:3: root: the observation is NaN"},
        {PLAIN_TERMS "terminations: {odd: log(-step)}", "task.yaml:5: odd: the termination is NaN"},
        {PLAIN_TERMS "reset: {qvel: 0 / step}", "task.yaml:5: qvel: element 0 came to nan"},
        {PLAIN_TERMS "randomize: {body(1).mass: -1}",
         "body(1).mass: element 0 came to -1; it must be finite and not"},
        {PLAIN_TERMS "action: {type: expression, size: 1, control: 1 / step}",
         "task.yaml:5: action: element 0 came to inf"},
        {PLAIN_TERMS "reset: {qvel: {value: 'normal(0, 1)', until: false}}",
         "qvel: `until` held for none of 10000"},
    };
    for (size_t i = 0; i < FRL_COUNT(CASES); i++) {
        char text[512];
        snprintf(text, sizeof text, HEAD "%s", CASES[i][0]);
        task_rig r;
        FRL_ASSERT_FAILS(task_rig_start(&r, task_rig_write(text, NULL, NULL), NULL, 0, 1) &&
                             task_rig_step(&r, NULL) && task_rig_step(&r, NULL),
                         r.error, FRL_ENV_FAILED, CASES[i][1]);
        task_rig_stop(&r);
    }
}
END_TEST

START_TEST(only_what_is_read_is_computed) {
    static const char *const reads[] = {"qpos", "sensor('angle')", "cfrc_ext"};
    for (size_t i = 0; i < FRL_COUNT(reads); i++) {
        char text[256];
        snprintf(text, sizeof text,
                 HEAD "keyframe: crouch\nframe_skip: 40\nrewards: {r: 1}\nobservations: {x: %s}", reads[i]);
        task_rig r;
        const char *path = task_rig_write(text, "<accelerometer", "<velocimeter");
        FRL_ASSERT_OK(task_rig_start(&r, path, NULL, 0, 1) && task_rig_step(&r, NULL), r.error);
        const mjModel *model = NULL;
        const mjData *data = NULL;
        ck_assert(frl_task_slot(r.env, 0, &model, &data));
        ck_assert_int_eq(mju_norm(data->sensordata, (int)model->nsensordata) > 0, i == 1);
        ck_assert_int_eq(mju_norm(data->cfrc_ext, 6 * (int)model->nbody) > 0, i == 2);
        task_rig_stop(&r);
    }
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("task_env", a_slot_does_not_depend_on_its_neighbours,
                     a_restored_slot_goes_on_bit_for_bit, each_term_and_cause_is_a_metric,
                     the_env_describes_itself, a_blown_up_simulation_ends_its_episode_and_the_next_is_sound,
                     a_bad_value_is_reported_by_name, only_what_is_read_is_computed);
}
