// HalfCheetah-v5: the planar runner of Wawrzynski (2009). It cannot fall, so only the time limit ends it.
#include "core/env/builtin.h"
#include "core/env/mujoco/locomotion.h"

static const double EFFORT_COST = 0.1;

static frl_mujoco_outcome score(const frl_mujoco_scene *scene) {
    return (frl_mujoco_outcome){.reward = scene->velocity - EFFORT_COST * scene->effort};
}

static void observe(const frl_mujoco_scene *scene, frl_mujoco_observation *observation) {
    frl_mujoco_emit_joints(observation, scene, 1, INFINITY);
}

static const frl_mujoco_task TASK = {
    .model_file = "half_cheetah.xml",
    .fixed_pairs = true,
    .frame_skip = 5,
    .position_noise = 0.1,
    .velocity_noise = 0.1,
    .normal_velocities = true,
    .position = frl_mujoco_slide_position,
    .score = score,
    .observe = observe,
};

const frl_env_type frl_half_cheetah = {
    .id = "HalfCheetah-v5",
    .summary = "Make a planar two-legged robot run (MuJoCo)",
    .max_episode_steps = 1000,
    FRL_MUJOCO_ENV(&TASK),
};
