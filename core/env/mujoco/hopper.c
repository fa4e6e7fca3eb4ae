// Hopper-v5: the planar one-legged robot of Erez, Tassa and Todorov (2011).
#include "core/env/builtin.h"
#include "core/env/mujoco/locomotion.h"

static const double EFFORT_COST = 1e-3;
static const double MIN_HEIGHT = 0.7;
static const double MAX_TILT = 0.2;
static const double MAX_STATE = 100; // of any angle or speed
static const double MAX_SEEN_SPEED = 10;

static bool all_moderate(const mjtNum *values, mjtSize count) {
    for (mjtSize i = 0; i < count; i++)
        if (fabs(values[i]) >= MAX_STATE)
            return false;
    return true;
}

static frl_mujoco_outcome score(const frl_mujoco_scene *scene) {
    const mjtNum *qpos = scene->data->qpos;
    bool healthy = qpos[1] > MIN_HEIGHT && fabs(qpos[2]) < MAX_TILT &&
                   all_moderate(qpos + 2, scene->model->nq - 2) &&
                   all_moderate(scene->data->qvel, scene->model->nv);
    return (frl_mujoco_outcome){.reward = scene->velocity + healthy - EFFORT_COST * scene->effort,
                                .terminated = !healthy};
}

static void observe(const frl_mujoco_scene *scene, frl_mujoco_observation *observation) {
    frl_mujoco_emit_joints(observation, scene, 1, MAX_SEEN_SPEED);
}

static const frl_mujoco_task TASK = {
    .model_file = "hopper.xml",
    .fixed_pairs = true,
    .nq = 3,
    .frame_skip = 4,
    .position_noise = 5e-3,
    .velocity_noise = 5e-3,
    .position = frl_mujoco_slide_position,
    .score = score,
    .observe = observe,
};

const frl_env_type frl_hopper = {
    .id = "Hopper-v5",
    .summary = "Make a planar one-legged robot hop forward (MuJoCo)",
    .max_episode_steps = 1000,
    FRL_MUJOCO_ENV(&TASK),
};
