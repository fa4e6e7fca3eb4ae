// Ant-v5: the four-legged robot of Schulman, Moritz, Levine, Jordan and Abbeel (2015).
#include "core/env/builtin.h"
#include "core/env/mujoco/locomotion.h"

static const double EFFORT_COST = 0.5;
static const double CONTACT_COST = 5e-4;
static const double MAX_FORCE = 1; // larger ones are seen and charged as this
static const double MIN_HEIGHT = 0.2;
static const double MAX_HEIGHT = 1;

static double torso_position(const frl_mujoco_scene *scene) {
    return scene->bodies[0][0];
}

static frl_mujoco_outcome score(const frl_mujoco_scene *scene) {
    double height = scene->data->qpos[2];
    bool healthy = height >= MIN_HEIGHT && height <= MAX_HEIGHT;
    double cost =
        EFFORT_COST * scene->effort + CONTACT_COST * frl_mujoco_squared_contact_forces(scene, MAX_FORCE);
    return (frl_mujoco_outcome){.reward = scene->velocity + healthy - cost, .terminated = !healthy};
}

static void observe(const frl_mujoco_scene *scene, frl_mujoco_observation *observation) {
    frl_mujoco_emit_joints(observation, scene, 2, INFINITY);
    frl_mujoco_emit_clipped(observation, scene->data->cfrc_ext + 6, 6 * (scene->model->nbody - 1), MAX_FORCE);
}

static const frl_mujoco_task TASK = {
    .model_file = "ant.xml",
    .fixed_pairs = true,
    .nq = 3,
    .bodies = {"torso"},
    .frame_skip = 5,
    .reads_contact_forces = true,
    .position_noise = 0.1,
    .velocity_noise = 0.1,
    .normal_velocities = true,
    .position = torso_position,
    .score = score,
    .observe = observe,
};

const frl_env_type frl_ant = {
    .id = "Ant-v5",
    .summary = "Make a four-legged robot run (MuJoCo)",
    .max_episode_steps = 1000,
    FRL_MUJOCO_ENV(&TASK),
};
