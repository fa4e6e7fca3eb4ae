// Walker2d-v5: the hopper with a second leg.
#include "core/env/builtin.h"
#include "core/env/mujoco/locomotion.h"

static const double EFFORT_COST = 1e-3;
static const double MIN_HEIGHT = 0.8;
static const double MAX_HEIGHT = 2;
static const double MAX_TILT = 1;
static const double MAX_SEEN_SPEED = 10;

static frl_mujoco_outcome score(const frl_mujoco_scene *scene) {
    double height = scene->data->qpos[1];
    bool upright = height > MIN_HEIGHT && height < MAX_HEIGHT && fabs(scene->data->qpos[2]) < MAX_TILT;
    return (frl_mujoco_outcome){.reward = scene->velocity + upright - EFFORT_COST * scene->effort,
                                .terminated = !upright};
}

static void observe(const frl_mujoco_scene *scene, frl_mujoco_observation *observation) {
    frl_mujoco_emit_joints(observation, scene, 1, MAX_SEEN_SPEED);
}

static const frl_mujoco_task TASK = {
    .model_file = "walker2d_v5.xml",
    .fixed_pairs = true,
    .nq = 3,
    .frame_skip = 4,
    .position_noise = 5e-3,
    .velocity_noise = 5e-3,
    .position = frl_mujoco_slide_position,
    .score = score,
    .observe = observe,
};

const frl_env_type frl_walker2d = {
    .id = "Walker2d-v5",
    .summary = "Make a planar two-legged robot walk upright (MuJoCo)",
    .max_episode_steps = 1000,
    FRL_MUJOCO_ENV(&TASK),
};
