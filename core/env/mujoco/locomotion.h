// What the tasks of running, hopping and swimming have in common.
#pragma once

#include "core/env/mujoco/task.h"

#include <math.h>

// The `position` of a robot whose first joint slides along x.
static inline double frl_mujoco_slide_position(const frl_mujoco_scene *scene) {
    return scene->data->qpos[0];
}

// The joints' positions but for the first `hidden`, which say where the robot has got to, and then their
// speeds.
static inline void frl_mujoco_emit_joints(frl_mujoco_observation *observation, const frl_mujoco_scene *scene,
                                          int hidden, double max_speed) {
    frl_mujoco_emit(observation, scene->data->qpos + hidden, scene->model->nq - hidden);
    frl_mujoco_emit_clipped(observation, scene->data->qvel, scene->model->nv, max_speed);
}

// The sum of the squared contact forces and torques on all bodies, each cut to [-bound, bound].
static inline double frl_mujoco_squared_contact_forces(const frl_mujoco_scene *scene, double bound) {
    double sum = 0;
    for (mjtSize i = 0; i < 6 * scene->model->nbody; i++) {
        double force = FRL_MIN(fabs(scene->data->cfrc_ext[i]), bound);
        sum += force * force;
    }
    return sum;
}
