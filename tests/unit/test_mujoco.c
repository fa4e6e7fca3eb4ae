// link: frl_env frl_mujoco
// labels: threaded
#include "core/base/file.h"
#include "core/base/system.h"
#include "core/env/builtin.h"
#include "core/env/load.h"
#include "core/env/mujoco/pairs.h"
#include "core/env/task/task_env.h"
#include "core/format/yaml_tree.h"
#include "core/replay/chunk.h"
#include "tests/unit/harness.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SLOTS = 2, MOST_NUMBERS = 512, MUJOCO_ENVS = 11 };

// An env with the arrays of one step.
typedef struct {
    frl_env *env;
    frl_rng rngs[SLOTS];
    float actions[SLOTS * MOST_NUMBERS], observations[SLOTS * MOST_NUMBERS], rewards[SLOTS];
    uint8_t flags[SLOTS];
    frl_error error;
} rig;

static bool start(rig *r, const frl_env_type *type) {
    *r = (rig){0};
    r->env = frl_env_create(type, SLOTS, &r->error);
    for (int slot = 0; r->env && slot < SLOTS; slot++) {
        r->rngs[slot] = frl_rng_for(1, FRL_STREAM_ENV, slot);
        float *observation = r->observations + slot * r->env->spaces.observation_size;
        if (!type->reset(r->env, slot, &r->rngs[slot], observation, &r->error))
            return false;
    }
    return r->env != NULL;
}

static bool advance(rig *r, int steps) {
    frl_env_step step = {r->actions, r->rngs, r->observations, r->rewards, r->flags, NULL};
    for (int i = 0; i < steps; i++) {
        for (int a = 0; a < SLOTS * r->env->spaces.action.size; a++)
            r->actions[a] = (float)frl_rng_uniform(&r->rngs[0], -1, 1);
        if (!r->env->type->step(r->env, &step, &r->error))
            return false;
    }
    return true;
}

static void for_each_mujoco_env(void (*check)(const frl_env_type *type)) {
    frl_env_catalog catalog = frl_builtin_envs();
    int checked = 0;
    for (size_t i = 0; i < catalog.count; i++)
        if (catalog.types[i]->step == frl_task_env_step) {
            check(catalog.types[i]);
            checked++;
        }
    ck_assert_int_eq(checked, MUJOCO_ENVS);
}

static const char *installed(const char *name) {
    static char path[FRL_MAX_PATH_BYTES];
    char folder[FRL_MAX_PATH_BYTES];
    frl_error error;
    FRL_ASSERT_OK(frl_system_beside_program("../share/fastrl/models", folder, &error) &&
                      frl_path_join(path, sizeof path, folder, name, &error),
                  error);
    return path;
}

// As MuJoCo alone loads the model of a built-in's task file.
static mjModel *load_plain_model(const frl_env_type *type, bool *asks_for_pairs) {
    frl_error error;
    frl_buffer text = {0};
    frl_arena arena = {0};
    FRL_ASSERT_OK(frl_file_read(installed(type->task), FRL_MAX_JOB_FILE_BYTES, &text, &error), error);
    const frl_yaml *root = frl_yaml_load(&arena, type->task, text.data, text.size, &error);
    FRL_ASSERT_OK(root, error);
    *asks_for_pairs = frl_yaml_find(root, "fixed_pairs");
    mjModel *model = frl_mujoco_load_model(frl_yaml_find(root, "model")->text, (frl_spec_edit){0}, &error);
    FRL_ASSERT_OK(model, error);
    frl_arena_free(&arena);
    frl_buffer_free(&text);
    return model;
}

static const mjModel *model_of(const frl_env *env) {
    const mjModel *model = NULL;
    const mjData *data = NULL;
    ck_assert(frl_task_slot(env, 0, &model, &data));
    return model;
}

// MuJoCo's default handler would print, and write a file in the working directory.
static void watch_for_output(void) {
    ck_assert_int_eq(chdir(frl_test_directory()), 0);
    int capture = open("output", O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    ck_assert(capture >= 0 && dup2(capture, STDOUT_FILENO) >= 0 && dup2(capture, STDERR_FILENO) >= 0);
    close(capture);
}

static void assert_no_output(void) {
    struct stat output;
    fflush(NULL);
    ck_assert(stat("output", &output) == 0 && output.st_size == 0);
    ck_assert_int_ne(access("MUJOCO_LOG.TXT", F_OK), 0);
}

// A body that falls onto a floor, with `feet` spheres to touch it. It is paid for the speed of its position,
// which lags the state. NULL if it is refused.
static const frl_env_type *falling_body(const char *size, int feet, const char *motor, frl_error *error) {
    static const char TASK[] = "{version: 1, model: falling.xml, frame_skip: 5, observations: {height: qpos},"
                               " reset: {qvel: 'normal(0, 0.1)'},"
                               " rewards: {speed: rate(body(1).pos.z + body(1).com.z)}}";
    frl_buffer xml = {0};
    frl_buffer_printf(&xml,
                      "<mujoco>%s<worldbody><geom type='plane' size='9 9 1'/><body pos='0 0 .5'>"
                      "<joint name='lift' type='slide' axis='0 0 1'/>",
                      size);
    for (int foot = 0; foot < feet; foot++)
        frl_buffer_printf(&xml, "<geom size='.1' condim='6' pos='%g 0 0'/>", foot * 0.01);
    frl_buffer_printf(&xml, "</body></worldbody><actuator>%s</actuator></mujoco>", motor);

    FRL_ASSERT_OK(frl_file_replace(frl_test_path("falling.xml"), xml.data, xml.size, error) &&
                      frl_file_replace(frl_test_path("falling.yaml"), TASK, strlen(TASK), error),
                  *error);
    frl_buffer_free(&xml);
    return frl_env_load(frl_builtin_envs(), &(frl_env_spec){.id = frl_test_path("falling.yaml")}, error);
}

static bool start_falling(rig *r, const char *size, int feet, const char *motor) {
    const frl_env_type *type = falling_body(size, feet, motor, &r->error);
    return type && start(r, type);
}

static void stop(rig *r) {
    const frl_env_type *type = r->env->type;
    frl_env_destroy(r->env);
    frl_env_unload(type);
}

static const char MOTOR[] = "<motor joint='lift' ctrlrange='-1 1'/>";

static void blow_up(const frl_env_type *type) {
    static const double SPEEDS[] = {1e11, 9e9,
                                    NAN}; // the second is valid itself, but what follows from it is not
    rig r;
    FRL_ASSERT_OK(start(&r, type), r.error);
    const mjModel *model = model_of(r.env);
    mjtSize last_robot_speed =
        model->nq + (model->ntree == 1 ? model->nv : model->nu); // the time comes first
    int size = r.env->spaces.observation_size;
    for (size_t i = 0; i < FRL_COUNT(SPEEDS); i++) {
        FRL_ASSERT_OK(advance(&r, 3), r.error);
        ck_assert(!(r.flags[1] & FRL_STEP_UNSTABLE));
        rig before = r;
        double state[1024];
        ck_assert_uint_le(r.env->state_bytes, sizeof state);
        frl_task_env_save(r.env, 1, state);
        state[last_robot_speed] = SPEEDS[i];
        frl_task_env_restore(r.env, 1, state);

        FRL_ASSERT_OK(advance(&r, 1), r.error);
        ck_assert(!(r.flags[0] & FRL_STEP_UNSTABLE));
        ck_assert_msg(r.flags[1] == (FRL_STEP_TRUNCATED | FRL_STEP_UNSTABLE), "%s at %g", type->id,
                      SPEEDS[i]);
        ck_assert_float_eq(r.rewards[1], 0);
        ck_assert_mem_eq(r.observations + size, before.observations + size, size * sizeof(float));
        FRL_ASSERT_OK(frl_task_env_reset(r.env, 1, &r.rngs[1], r.observations, &r.error), r.error);
    }
    frl_env_destroy(r.env);
}

START_TEST(a_blown_up_simulation_ends_its_episode_and_pays_nothing) {
    watch_for_output();
    for_each_mujoco_env(blow_up);
    assert_no_output();
}
END_TEST

// Depending on the size, MuJoCo either raises an error or only warns and drops contacts.
START_TEST(running_out_of_memory_fails_with_the_text_of_mujoco) {
    watch_for_output();
    int errors = 0;
    int warnings = 0;
    for (int kilobytes = 20; kilobytes <= 240; kilobytes += 20) {
        char size[64];
        snprintf(size, sizeof size, "<size memory='%dK'/>", kilobytes);
        rig r;
        FRL_ASSERT_OK(start_falling(&r, size, 100, MOTOR), r.error);
        if (!advance(&r, 100)) {
            ck_assert_int_eq(r.error.code, FRL_ENV_FAILED);
            errors += strstr(r.error.message, "MuJoCo: ") && strstr(r.error.message, "out of memory");
            warnings +=
                strstr(r.error.message, "MuJoCo: ") && strstr(r.error.message, "Increase arena memory");
        }
        stop(&r);
    }
    ck_assert_int_gt(errors, 0);
    ck_assert_int_gt(warnings, 0);

    rig roomy;
    FRL_ASSERT_OK(start_falling(&roomy, "", 100, MOTOR) && advance(&roomy, 100), roomy.error);
    stop(&roomy);
    assert_no_output();
}
END_TEST

START_TEST(a_model_that_cannot_be_used_is_refused) {
    static const char *const CASES[][2] = {
        {"<motor joint='lift' ctrlrange='-1 1'/><motor name='winch' joint='lift'/>",
         "falling.yaml:1: model: actuator \"winch\" has no control range"},
        {"<motor joint='lift'/>", "actuator 0 has no control range"},
        {"", "0 controls"},
        {"<motor joint='elbow'/>", "elbow"},
        {"<motor", "falling.xml:1: "},
    };
    for (size_t i = 0; i < FRL_COUNT(CASES); i++) {
        rig r;
        FRL_ASSERT_FAILS(start_falling(&r, "", 1, CASES[i][0]), r.error, FRL_BAD_INPUT, CASES[i][1]);
    }
}
END_TEST

START_TEST(a_model_that_lacks_what_the_task_reads_is_refused) {
    frl_error error;
    frl_buffer other = {0};
    FRL_ASSERT_OK(frl_file_read(installed("hopper.xml"), FRL_MAX_MODEL_BYTES, &other, &error) &&
                      frl_file_replace(frl_test_path("pusher_v5.xml"), other.data, other.size, &error),
                  error);
    frl_buffer_free(&other);
    setenv("FASTRL_MODELS_DIR", frl_test_directory(), 1);
    rig r;
    FRL_ASSERT_FAILS(start(&r, &frl_pusher), r.error, FRL_BAD_INPUT, "unknown joint \"r_*\"");
    ck_assert(strstr(r.error.message, "Pusher-v5: its model is not Gymnasium's (check FASTRL_MODELS_DIR)"));
    unsetenv("FASTRL_MODELS_DIR");
}
END_TEST

static void compare_with_installed_file(const frl_env_type *type) {
    rig built_in;
    rig copy;
    const frl_env_type *loaded =
        frl_env_load(frl_builtin_envs(), &(frl_env_spec){.id = installed(type->task)}, &copy.error);
    FRL_ASSERT_OK(loaded && start(&copy, loaded) && advance(&copy, 5), copy.error);
    FRL_ASSERT_OK(start(&built_in, type) && advance(&built_in, 5), built_in.error);
    ck_assert_int_eq(loaded->max_episode_steps, type->max_episode_steps);
    ck_assert_mem_eq(copy.observations, built_in.observations, sizeof copy.observations);
    ck_assert_mem_eq(copy.rewards, built_in.rewards, sizeof copy.rewards);
    stop(&copy);
    stop(&built_in);
}

START_TEST(the_installed_task_files_are_the_built_in_envs) {
    for_each_mujoco_env(compare_with_installed_file);
}
END_TEST

START_TEST(a_missing_model_says_where_it_was_sought) {
    setenv("FASTRL_MODELS_DIR", frl_test_directory(), 1);
    rig r;
    FRL_ASSERT_FAILS(start(&r, &frl_half_cheetah), r.error, FRL_NOT_FOUND, frl_test_path("half_cheetah.xml"));
    unsetenv("FASTRL_MODELS_DIR");
}
END_TEST

START_TEST(body_positions_survive_a_restore) {
    rig first;
    rig second;
    FRL_ASSERT_OK(start_falling(&first, "", 1, MOTOR) && advance(&first, 10), first.error);
    FRL_ASSERT_OK(start_falling(&second, "", 1, MOTOR), second.error);
    char unaligned[1024];
    ck_assert_uint_lt(first.env->state_bytes, sizeof unaligned);
    for (int slot = 0; slot < SLOTS; slot++) {
        frl_task_env_save(first.env, slot, unaligned + 1);
        frl_task_env_restore(second.env, slot, unaligned + 1);
        second.rngs[slot] = first.rngs[slot];
    }

    ck_assert(advance(&first, 1) && advance(&second, 1));
    ck_assert_float_lt(first.rewards[0], -1); // it is falling
    ck_assert_mem_eq(first.rewards, second.rewards, sizeof first.rewards);
    stop(&first);
    stop(&second);
}
END_TEST

// Any pose, upside down and folded past its limits too, so that all geoms meet.
static void contort(const mjModel *model, mjData *data, frl_rng *rng) {
    mj_resetData(model, data);
    for (int joint = 0; joint < model->njnt; joint++) {
        mjtNum *qpos = data->qpos + model->jnt_qposadr[joint];
        if (model->jnt_type[joint] == mjJNT_HINGE)
            *qpos = frl_rng_uniform(rng, -M_PI, M_PI);
        else if (model->jnt_type[joint] == mjJNT_SLIDE)
            *qpos -= frl_rng_uniform(rng, 0, 1);
        for (int i = 2; i < 7 && model->jnt_type[joint] == mjJNT_FREE; i++)
            qpos[i] = frl_rng_uniform(rng, i == 2 ? 0 : -1, 1);
    }
    for (int i = 0; i < model->nu; i++)
        data->ctrl[i] = frl_rng_uniform(rng, -1, 1);
}

static uint64_t pairs_in_contact(const mjModel *model, const mjData *data) {
    uint64_t pairs = 0;
    for (const mjContact *contact = data->contact; contact < data->contact + data->ncon; contact++)
        for (int i = 0; i < model->npair; i++)
            if ((1U << model->pair_geom1[i] | 1U << model->pair_geom2[i]) ==
                (1U << contact->geom[0] | 1U << contact->geom[1]))
                pairs |= 1ULL << i;
    return pairs;
}

static void compare_with_plain_physics(const frl_env_type *type) {
    bool fixed_pairs = false;
    mjModel *plain = load_plain_model(type, &fixed_pairs);
    rig r;
    FRL_ASSERT_OK(start(&r, type), r.error);
    const mjModel *fast = model_of(r.env);
    ck_assert_int_eq(fixed_pairs, !strstr(type->id, "Pusher") && !strstr(type->id, "Humanoid"));
    ck_assert_int_eq(fast->npair > 0 || (fast->opt.disableflags & mjDSBL_CONTACT), fixed_pairs);

    mjData *expected = mj_makeData(plain);
    mjData *actual = mj_makeData(fast);
    uint64_t touched = 0;
    for (int pose = 0; pose < (fast->npair ? 100 : 10); pose++) {
        frl_rng rng = frl_rng_for(1, FRL_STREAM_ENV, pose);
        contort(plain, expected, &(frl_rng){.key = rng.key});
        contort(fast, actual, &rng);
        for (int step = 0; step < 10; step++) {
            mj_step(plain, expected);
            mj_step(fast, actual);
            touched |= pairs_in_contact(fast, actual);
        }
        ck_assert_msg(memcmp(actual->qvel, expected->qvel, plain->nv * sizeof(mjtNum)) == 0, "%s, pose %d",
                      type->id, pose);
    }
    ck_assert_msg(touched == (1ULL << fast->npair) - 1, "%s: some pairs never met", type->id);
    mj_deleteData(expected);
    mj_deleteData(actual);
    mj_deleteModel(plain);
    stop(&r);
}

START_TEST(the_shortcuts_leave_the_physics_bit_for_bit) {
    for_each_mujoco_env(compare_with_plain_physics);
}
END_TEST

START_TEST(a_model_is_paired_only_when_that_changes_nothing) {
    static const char *const BODIES[] = {
        "><freejoint/><geom size='1' name='foot' friction='2' margin='0.1'/>", // only this one qualifies
        "><freejoint/><geom size='1'/>",
        "><freejoint/><geom size='1' name='foot' solref='0.1 1'/>",
        "><freejoint/><geom size='1' name='foot' priority='1'/>",
        "><freejoint/><geom size='1' name='foot' contype='2' conaffinity='2'/>",
        "><geom size='1' name='foot'/>",
        "><freejoint/><geom size='1' name='foot'/></body><body mocap='true'><geom size='1' name='hand'/>",
    };
    for (size_t i = 0; i < FRL_COUNT(BODIES); i++) {
        char xml[512];
        char reason[256];
        snprintf(xml, sizeof xml,
                 "<mujoco><worldbody><geom name='floor' type='plane' size='9 9 1'/>"
                 "<body%s</body></worldbody></mujoco>",
                 BODIES[i]);
        mjSpec *spec = mj_parseXMLString(xml, NULL, reason, sizeof reason);
        ck_assert_msg(spec, "%s", reason);
        frl_mujoco_fix_pairs(spec);
        ck_assert_int_eq(mjs_firstElement(spec, mjOBJ_PAIR) != NULL, i == 0);
        mj_deleteSpec(spec);
    }
}
END_TEST

static void *run_cheetah(void *argument) {
    rig *r = argument;
    return start(r, &frl_half_cheetah) && advance(r, 300) ? r : NULL;
}

START_TEST(one_threads_error_does_not_reach_another) {
    rig alone;
    rig beside;
    FRL_ASSERT_OK(run_cheetah(&alone), alone.error);

    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, run_cheetah, &beside), 0);
    for (int kilobytes = 20; kilobytes <= 60; kilobytes += 10) {
        char size[64];
        snprintf(size, sizeof size, "<size memory='%dK'/>", kilobytes);
        rig cramped;
        FRL_ASSERT_FAILS(start_falling(&cramped, size, 100, MOTOR) && advance(&cramped, 100), cramped.error,
                         FRL_ENV_FAILED, "MuJoCo: ");
        stop(&cramped);
    }
    void *finished = NULL;
    pthread_join(thread, &finished);

    FRL_ASSERT_OK(finished, beside.error);
    ck_assert_mem_eq(alone.observations, beside.observations, sizeof alone.observations);
    frl_env_destroy(alone.env);
    frl_env_destroy(beside.env);
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE(
        "mujoco", a_blown_up_simulation_ends_its_episode_and_pays_nothing,
        running_out_of_memory_fails_with_the_text_of_mujoco, a_model_that_cannot_be_used_is_refused,
        a_model_that_lacks_what_the_task_reads_is_refused, a_missing_model_says_where_it_was_sought,
        the_installed_task_files_are_the_built_in_envs, body_positions_survive_a_restore,
        the_shortcuts_leave_the_physics_bit_for_bit, a_model_is_paired_only_when_that_changes_nothing,
        one_threads_error_does_not_reach_another);
}
