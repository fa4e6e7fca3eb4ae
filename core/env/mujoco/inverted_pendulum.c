// InvertedPendulum-v5: a pole on a cart, pushed with a continuous force.
#include "core/env/builtin.h"
#include "core/env/mujoco/task.h"

#include <math.h>

static const double MAX_TILT = 0.2;

static frl_mujoco_outcome score(const frl_mujoco_scene *scene) {
    bool fell = fabs(scene->data->qpos[1]) > MAX_TILT;
    return (frl_mujoco_outcome){.reward = !fell, .terminated = fell};
}

static void observe(const frl_mujoco_scene *scene, frl_mujoco_observation *observation) {
    frl_mujoco_emit(observation, scene->data->qpos, scene->model->nq);
    frl_mujoco_emit(observation, scene->data->qvel, scene->model->nv);
}

static const frl_mujoco_task TASK = {
    .model_file = "inverted_pendulum.xml",
    .fixed_pairs = true,
    .nq = 2,
    .frame_skip = 2,
    .position_noise = 0.01,
    .velocity_noise = 0.01,
    .score = score,
    .observe = observe,
};

const frl_env_type frl_inverted_pendulum = {
    .id = "InvertedPendulum-v5",
    .summary = "Push a cart to keep a pole upright (MuJoCo)",
    .max_episode_steps = 1000,
    FRL_MUJOCO_ENV(&TASK),
};
