// Pusher-v5: an arm of seven joints, and a cylinder to slide over a table to a fixed goal.
#include "core/env/builtin.h"
#include "core/env/mujoco/task.h"

#include <math.h>

static const double EFFORT_COST = 0.1;
static const double HAND_DISTANCE_COST = 0.5;
static const double MIN_START_DISTANCE = 0.17;

enum { HAND, OBJECT, GOAL, BODIES };
enum { ARM_JOINTS = 7, JOINTS = 11 }; // then two slide the object, from the goal, and two the goal

static void place_object(mjData *data, frl_rng *rng) {
    mjtNum *object = data->qpos + ARM_JOINTS;
    do {
        object[0] = frl_rng_uniform(rng, -0.3, 0);
        object[1] = frl_rng_uniform(rng, -0.2, 0.2);
    } while (hypot(object[0], object[1]) <= MIN_START_DISTANCE);
    mju_zero(data->qvel + ARM_JOINTS, JOINTS - ARM_JOINTS);
}

static frl_mujoco_outcome score(const frl_mujoco_scene *scene) {
    const mjtNum *object = scene->bodies[OBJECT];
    double distances =
        mju_dist3(object, scene->bodies[GOAL]) + HAND_DISTANCE_COST * mju_dist3(object, scene->bodies[HAND]);
    return (frl_mujoco_outcome){.reward = -distances - EFFORT_COST * scene->effort};
}

static void observe(const frl_mujoco_scene *scene, frl_mujoco_observation *observation) {
    frl_mujoco_emit(observation, scene->data->qpos, ARM_JOINTS);
    frl_mujoco_emit(observation, scene->data->qvel, ARM_JOINTS);
    for (int body = 0; body < BODIES; body++)
        frl_mujoco_emit(observation, scene->bodies[body], 3);
}

static const frl_mujoco_task TASK = {
    .model_file = "pusher_v5.xml",
    .nq = JOINTS,
    .nv = JOINTS,
    .bodies = {[HAND] = "tips_arm", [OBJECT] = "object", [GOAL] = "goal"},
    .frame_skip = 5,
    .velocity_noise = 5e-3,
    .arrange = place_object,
    .score = score,
    .observe = observe,
};

const frl_env_type frl_pusher = {
    .id = "Pusher-v5",
    .summary = "Push a cylinder to a goal with a seven-joint arm (MuJoCo)",
    .max_episode_steps = 100,
    FRL_MUJOCO_ENV(&TASK),
};
