// Reacher-v5: a planar arm of two links, and a target somewhere within its reach.
#include "core/env/builtin.h"
#include "core/env/mujoco/task.h"

#include <math.h>

static const double REACH = 0.2;

enum { FINGERTIP, TARGET };
enum { ARM_JOINTS = 2, JOINTS = 4 }; // the other two slide the target

static void place_target(mjData *data, frl_rng *rng) {
    mjtNum *target = data->qpos + ARM_JOINTS;
    do {
        target[0] = frl_rng_uniform(rng, -REACH, REACH);
        target[1] = frl_rng_uniform(rng, -REACH, REACH);
    } while (hypot(target[0], target[1]) >= REACH);
    mju_zero(data->qvel + ARM_JOINTS, JOINTS - ARM_JOINTS);
}

static frl_mujoco_outcome score(const frl_mujoco_scene *scene) {
    return (frl_mujoco_outcome){.reward = -mju_dist3(scene->bodies[FINGERTIP], scene->bodies[TARGET]) -
                                          scene->effort};
}

static void observe(const frl_mujoco_scene *scene, frl_mujoco_observation *observation) {
    const mjtNum *qpos = scene->data->qpos;
    mjtNum miss[3];
    mju_sub3(miss, scene->bodies[FINGERTIP], scene->bodies[TARGET]);
    frl_mujoco_emit(observation, (mjtNum[]){cos(qpos[0]), cos(qpos[1]), sin(qpos[0]), sin(qpos[1])}, 4);
    frl_mujoco_emit(observation, qpos + ARM_JOINTS, JOINTS - ARM_JOINTS);
    frl_mujoco_emit(observation, scene->data->qvel, ARM_JOINTS);
    frl_mujoco_emit(observation, miss, 2);
}

static const frl_mujoco_task TASK = {
    .model_file = "reacher.xml",
    .fixed_pairs = true,
    .nq = JOINTS,
    .nv = JOINTS,
    .bodies = {[FINGERTIP] = "fingertip", [TARGET] = "target"},
    .frame_skip = 2,
    .position_noise = 0.1,
    .velocity_noise = 5e-3,
    .arrange = place_target,
    .score = score,
    .observe = observe,
};

const frl_env_type frl_reacher = {
    .id = "Reacher-v5",
    .summary = "Move the tip of a two-link arm to a target (MuJoCo)",
    .max_episode_steps = 50,
    FRL_MUJOCO_ENV(&TASK),
};
