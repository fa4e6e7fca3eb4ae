// The built-in MuJoCo envs. Each is a file of tasks/, which the build embeds, on one of Gymnasium's models.
#include "core/env/builtin.h"
#include "core/env/task/task_env.h"
#include "core/format/yaml_tree.h"

#include <assert.h>
#include <string.h>

typedef struct {
    const char *name, *path;
    const unsigned char *text;
    size_t size;
} embedded_file;

static const embedded_file FILES[] = {
#include "tasks.inc"
};

static const embedded_file *file_of(const frl_env_type *type) {
    size_t i = 0;
    while (i + 1 < FRL_COUNT(FILES) && strcmp(strrchr(FILES[i].path, '/') + 1, type->task) != 0)
        i++;
    assert(strcmp(strrchr(FILES[i].path, '/') + 1, type->task) == 0);
    return &FILES[i];
}

static mjModel *load_model(const void *context, const char *path, frl_spec_edit edit, frl_error *error) {
    (void)context;
    return frl_mujoco_load_model(path, edit, error);
}

static bool open_env(frl_env *env, frl_error *error) {
    const embedded_file *file = file_of(env->type);
    frl_compiled_task *task = frl_task_compile(
        &(frl_task_file){
            .name = file->path, .text = file->text, .size = file->size, .load_model = load_model},
        error);
    if (task)
        return frl_task_env_open(env, task, true, error);
    if (error->code == FRL_BAD_INPUT)
        frl_error_prefix(error, "its model is not Gymnasium's (check FASTRL_MODELS_DIR)");
    return false;
}

static bool hash_model(const frl_env_type *type, uint64_t *hash, frl_error *error) {
    const embedded_file *file = file_of(type);
    frl_arena arena = {0};
    const frl_yaml *root = frl_yaml_load(&arena, file->path, file->text, file->size, error);
    bool hashed = root && frl_mujoco_hash_model(frl_yaml_find(root, "model")->text, hash, error);
    frl_arena_free(&arena);
    if (!hashed)
        frl_error_prefix(error, "%s", type->id);
    return hashed;
}

// The time limit is the file's, repeated because listings need it without a model.
#define TASK(name, env_id, steps, about)                           \
    const frl_env_type frl_##name = {.id = (env_id),               \
                                     .summary = about " (MuJoCo)", \
                                     .max_episode_steps = (steps), \
                                     .task = #name ".yaml",        \
                                     .open = open_env,             \
                                     .model_hash = hash_model,     \
                                     FRL_TASK_ENV}

TASK(ant, "Ant-v5", 1000, "Make a four-legged robot run");
TASK(half_cheetah, "HalfCheetah-v5", 1000, "Make a planar two-legged robot run");
TASK(hopper, "Hopper-v5", 1000, "Make a planar one-legged robot hop forward");
TASK(humanoid, "Humanoid-v5", 1000, "Make a humanoid robot run");
TASK(humanoid_standup, "HumanoidStandup-v5", 1000, "Make a humanoid robot rise from the floor");
TASK(inverted_double_pendulum, "InvertedDoublePendulum-v5", 1000,
     "Push a cart to keep two stacked poles upright");
TASK(inverted_pendulum, "InvertedPendulum-v5", 1000, "Push a cart to keep a pole upright");
TASK(pusher, "Pusher-v5", 100, "Push a cylinder to a goal with a seven-joint arm");
TASK(reacher, "Reacher-v5", 50, "Move the tip of a two-link arm to a target");
TASK(swimmer, "Swimmer-v5", 1000, "Make a three-link snake swim forward");
TASK(walker2d, "Walker2d-v5", 1000, "Make a planar two-legged robot walk upright");
