// Walker2d-v5: the hopper with a second leg.
#include "core/env/builtin.h"
#include "core/env/mujoco/upright.h"

static const double MIN_HEIGHT = 0.8;
static const double MAX_HEIGHT = 2;
static const double MAX_TILT = 1;

static frl_mujoco_outcome score(const frl_mujoco_scene *scene) {
    double height = scene->data->qpos[FRL_UPRIGHT_HEIGHT];
    bool upright =
        height > MIN_HEIGHT && height < MAX_HEIGHT && fabs(scene->data->qpos[FRL_UPRIGHT_TILT]) < MAX_TILT;
    return frl_upright_score(scene, upright);
}

static const frl_mujoco_task TASK = {.model_file = "walker2d_v5.xml", .score = score, FRL_UPRIGHT_TASK};

const frl_env_type frl_walker2d = {
    .id = "Walker2d-v5",
    .summary = "Make a planar two-legged robot walk upright (MuJoCo)",
    .max_episode_steps = 1000,
    FRL_MUJOCO_ENV(&TASK),
};
