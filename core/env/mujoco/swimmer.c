// Swimmer-v5: the three links in a viscous fluid of Coulom (2002).
#include "core/env/builtin.h"
#include "core/env/mujoco/locomotion.h"

static const double EFFORT_COST = 1e-4;

static frl_mujoco_outcome score(const frl_mujoco_scene *scene) {
    return (frl_mujoco_outcome){.reward = scene->velocity - EFFORT_COST * scene->effort};
}

static void observe(const frl_mujoco_scene *scene, frl_mujoco_observation *observation) {
    frl_mujoco_emit_joints(observation, scene, 2, INFINITY);
}

static const frl_mujoco_task TASK = {
    .model_file = "swimmer.xml",
    .fixed_pairs = true,
    .nq = 2,
    .frame_skip = 4,
    .position_noise = 0.1,
    .velocity_noise = 0.1,
    .position = frl_mujoco_slide_position,
    .score = score,
    .observe = observe,
};

const frl_env_type frl_swimmer = {
    .id = "Swimmer-v5",
    .summary = "Make a three-link snake swim forward (MuJoCo)",
    .max_episode_steps = 1000,
    FRL_MUJOCO_ENV(&TASK),
};
