// InvertedDoublePendulum-v5: two poles, one on top of the other, on a cart.
#include "core/env/builtin.h"
#include "core/env/mujoco/task.h"

#include <math.h>

static const double UPRIGHT_PAY = 10;
static const double MIN_TIP_HEIGHT = 1;
static const double GOAL_HEIGHT = 2; // out of reach
static const double MAX_SEEN = 10;   // of a speed or a force

static frl_mujoco_outcome score(const frl_mujoco_scene *scene) {
    const mjtNum *tip = scene->data->site_xpos;
    const mjtNum *speeds = scene->data->qvel;
    bool upright = tip[2] > MIN_TIP_HEIGHT;
    double straying = 0.01 * tip[0] * tip[0] + (tip[2] - GOAL_HEIGHT) * (tip[2] - GOAL_HEIGHT);
    double swinging = 1e-3 * speeds[1] * speeds[1] + 5e-3 * speeds[2] * speeds[2];
    return (frl_mujoco_outcome){.reward = UPRIGHT_PAY * upright - straying - swinging,
                                .terminated = !upright};
}

// The last number is the force with which the rail's end stops the cart.
static void observe(const frl_mujoco_scene *scene, frl_mujoco_observation *observation) {
    const mjtNum *qpos = scene->data->qpos;
    frl_mujoco_emit(observation, (mjtNum[]){qpos[0], sin(qpos[1]), sin(qpos[2]), cos(qpos[1]), cos(qpos[2])},
                    5);
    frl_mujoco_emit_clipped(observation, scene->data->qvel, scene->model->nv, MAX_SEEN);
    frl_mujoco_emit_clipped(observation, scene->data->qfrc_constraint, 1, MAX_SEEN);
}

static const frl_mujoco_task TASK = {
    .model_file = "inverted_double_pendulum.xml",
    .fixed_pairs = true,
    .nq = 3,
    .nv = 3,
    .nsite = 1,
    .frame_skip = 5,
    .position_noise = 0.1,
    .velocity_noise = 0.1,
    .normal_velocities = true,
    .score = score,
    .observe = observe,
};

const frl_env_type frl_inverted_double_pendulum = {
    .id = "InvertedDoublePendulum-v5",
    .summary = "Push a cart to keep two stacked poles upright (MuJoCo)",
    .max_episode_steps = 1000,
    FRL_MUJOCO_ENV(&TASK),
};
