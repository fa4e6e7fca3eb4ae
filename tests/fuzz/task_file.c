// A task file, and one expression in a task that is otherwise sound. Both are for the tests' crab, whatever
// model they name. What compiles is stepped, saved and restored.
#include "core/base/file.h"
#include "core/env/task/task_env.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

#define FIXTURES FRL_SOURCE_DIR "/tests/fixtures/task/"
#define NAME "task.yaml"

enum { MOST_FRAMES = 8, MOST_NUMBERS = 4096 }; // of a task that is run

static mjModel *load_crab(const void *context, const char *path, frl_spec_edit edit, frl_error *error) {
    (void)context, (void)path;
    static mjModel *crab;
    if (edit.apply)
        return frl_mujoco_load_model(FIXTURES "crab.xml", edit, error);
    if (!crab)
        FUZZ_REQUIRE_OK(crab = frl_mujoco_load_model(FIXTURES "crab.xml", edit, error), *error);
    crab->narena = 1 << 18; // the default would be most of a run's time
    return mj_copyModel(NULL, crab);
}

static bool open_env(frl_env *env, frl_error *error) {
    return frl_task_env_open(env, (frl_compiled_task *)env->type->task, false, error);
}

typedef struct {
    frl_rng rng;
    float observation[MOST_NUMBERS], reward;
    uint8_t flags;
} outcome;

static bool step(frl_env *env, outcome *out, frl_error *error) {
    static const float actions[FRL_MAX_ACTION_SIZE] = {0.5f, -1};
    frl_env_step one = {actions, &out->rng, out->observation, &out->reward, &out->flags, NULL};
    return env->type->step(env, &one, error);
}

// The second step is taken again, from a saved state, in another episode.
static bool play(frl_env *env, void *state, frl_error *error) {
    outcome first = {0};
    if (!env->type->reset(env, 0, &first.rng, first.observation, error) || !step(env, &first, error))
        return false;
    if (first.flags)
        return true;
    outcome second = first;
    env->type->save(env, 0, state);
    if (!step(env, &first, error) ||
        !env->type->reset(env, 0, &(frl_rng){.key = 1}, second.observation, error))
        return false;
    env->type->restore(env, 0, state);
    FUZZ_REQUIRE_OK(step(env, &second, error), *error);
    FUZZ_REQUIRE(first.reward == second.reward && first.flags == second.flags);
    for (int i = 0; i < env->spaces.observation_size; i++)
        FUZZ_REQUIRE(first.observation[i] == second.observation[i]);
    return true;
}

static void run_task(const frl_compiled_task *task) {
    frl_error error = {0};
    frl_env_type type = {.id = NAME, .task = task, .open = open_env, FRL_TASK_ENV};
    frl_env *env = frl_env_create(&type, 1, &error);
    FUZZ_REQUIRE_OK(env, error);
    void *state = malloc(env->state_bytes);
    FUZZ_REQUIRE_OK(state && (play(env, state, &error) || error.code == FRL_ENV_FAILED), error);
    free(state);
    frl_env_destroy(env);
}

static void run_file(const uint8_t *data, size_t size) {
    frl_error error = {0};
    frl_compiled_task *task = frl_task_compile(
        &(frl_task_file){.name = NAME, .text = data, .size = size, .load_model = load_crab}, &error);
    if (!task) {
        fuzz_check_refusal(&error);
        FUZZ_REQUIRE_OK(strncmp(error.message, NAME ":", strlen(NAME ":")) == 0, error);
    } else if (task->frame_skip <= MOST_FRAMES && task->register_count <= MOST_NUMBERS &&
               task->spaces.observation_size <= MOST_NUMBERS)
        run_task(task);
    frl_task_free(task);
}

static void run_expression(const uint8_t *data, size_t size) {
    frl_buffer text = {0};
    frl_buffer_printf(&text, "version: 1\nmodel: crab.xml\nkeyframe: crouch\nconstants: {k: [1, 2, 3]}\n"
                             "define: {feet: geom('*_foot')}\nrewards: {r: 1}\nobservations:\n  x: |2\n    ");
    for (size_t i = 0; i < size; i++)
        frl_buffer_append(&text, data[i] == '\n' ? (const void *)"\n    " : &data[i],
                          data[i] == '\n' ? 5 : 1);
    run_file((const uint8_t *)text.data, text.size);
    frl_buffer_free(&text);
}

static void add_expression_words(void) {
    static const char *const words[] = {" if ",
                                        " else ",
                                        "[:, 1]",
                                        "[::-1]",
                                        "[1:]",
                                        ".xy",
                                        ".z",
                                        "1e308",
                                        "-1",
                                        "0",
                                        "previous(",
                                        "rate(",
                                        "size(",
                                        "zeros(",
                                        "touching(",
                                        "joint()",
                                        "body()",
                                        "site()",
                                        "geom()",
                                        "actuator()",
                                        "sensor()",
                                        "tendon()",
                                        "pair()",
                                        "'*'",
                                        "'goal'",
                                        ".pos",
                                        ".vel",
                                        ".quat",
                                        ".local_ang_vel",
                                        ".contact",
                                        ".contact_force",
                                        ".mass",
                                        ".friction",
                                        ".gear",
                                        ".kv",
                                        ".low",
                                        ".default_pos",
                                        ".mocap_quat",
                                        ".applied_force",
                                        "qpos",
                                        "cinert",
                                        "cfrc_ext",
                                        "action",
                                        "terminated",
                                        "time",
                                        "dt",
                                        "gravity",
                                        "inf"};
    fuzz_add_words(words, FRL_COUNT(words));
    for (int i = 0; frl_operation_at(i); i++)
        fuzz_add_word(frl_operation_at(i)->name);
}

static void prepare_expression(void) {
    fuzz_add_text_seed("exp(-sum((body('shell').local_lin_vel.xy - k[:2]) ** 2) / 0.25)");
    fuzz_add_text_seed(
        "[qpos[-1], rate(feet.pos)[:, 2], 1_0 % 3]\nif 0 < step <= 2 and not terminated else -k[1]");
    fuzz_add_text_seed("rotate(site().quat, cross(k, normal(0, 1))) * uniform(0, [1, 2, 3], 3)");
    fuzz_add_text_seed(
        "clip(joint(1, \"right_*\").pos, joint(1).low, 1) + touching(feet, body(0)) * randint(0, 3)");
    add_expression_words();
}

static void prepare_file(void) {
    frl_error error;
    frl_buffer crab = {0};
    FUZZ_REQUIRE_OK(frl_file_read(FIXTURES "crab.yaml", FRL_MAX_JOB_FILE_BYTES, &crab, &error), error);
    fuzz_add_seed(crab.data, crab.size);
    frl_buffer_free(&crab);
    fuzz_add_text_seed(
        "{version: 1, model: m, action: {type: position, scale: [1, 2]}, forward_after_step: true,"
        " fixed_pairs: no, observations: {a: &a [qvel, [1]]}, rewards: {b: sum(ctrl)}, state: {s: *a}}");
    fuzz_add_text_seed(
        "version: 1\nmodel: m\nobservations:\n  a: s\nrewards:\n  b: 1\nstate:\n  s:\n    start: qpos\n"
        "    next: previous(s)\nrandomize:\n  body().mass: 1\nevents:\n  e:\n    set:\n      qvel: 0\n");
    static const char *const words[] = {"kp",    "kd",       "until", "every", "when",
                                        "value", "commands", "reset", "info"};
    fuzz_add_words(words, FRL_COUNT(words));
    add_expression_words();
}

const fuzz_target fuzz_expression = {"expression", 5000, 256, prepare_expression, run_expression, NULL};
const fuzz_target fuzz_task_file = {"task_file", 2000, 4096, prepare_file, run_file, fuzz_mutate_text};
