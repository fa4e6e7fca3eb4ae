// Hopper-v5: the planar one-legged robot of Erez, Tassa and Todorov (2011).
#include "core/env/builtin.h"
#include "core/env/mujoco/upright.h"

static const double MIN_HEIGHT = 0.7;
static const double MAX_TILT = 0.2;
static const double MAX_STATE = 100; // of any angle or speed

static bool all_moderate(const mjtNum *values, mjtSize count) {
    for (mjtSize i = 0; i < count; i++)
        if (fabs(values[i]) >= MAX_STATE)
            return false;
    return true;
}

static frl_mujoco_outcome score(const frl_mujoco_scene *scene) {
    const mjtNum *qpos = scene->data->qpos;
    bool healthy = qpos[FRL_UPRIGHT_HEIGHT] > MIN_HEIGHT && fabs(qpos[FRL_UPRIGHT_TILT]) < MAX_TILT &&
                   all_moderate(qpos + 2, scene->model->nq - 2) &&
                   all_moderate(scene->data->qvel, scene->model->nv);
    return frl_upright_score(scene, healthy);
}

static const frl_mujoco_task TASK = {.model_file = "hopper.xml", .score = score, FRL_UPRIGHT_TASK};

const frl_env_type frl_hopper = {
    .id = "Hopper-v5",
    .summary = "Make a planar one-legged robot hop forward (MuJoCo)",
    .max_episode_steps = 1000,
    FRL_MUJOCO_ENV(&TASK),
};
