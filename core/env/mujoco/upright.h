// The hopper and the walker: planar robots that differ only in their models and in what counts as a fall.
#pragma once

#include "core/env/mujoco/locomotion.h"

enum { FRL_UPRIGHT_HEIGHT = 1, FRL_UPRIGHT_TILT }; // places in qpos

static inline frl_mujoco_outcome frl_upright_score(const frl_mujoco_scene *scene, bool healthy) {
    static const double EFFORT_COST = 1e-3;
    return (frl_mujoco_outcome){.reward = scene->velocity + healthy - EFFORT_COST * scene->effort,
                                .terminated = !healthy};
}

static inline void frl_upright_observe(const frl_mujoco_scene *scene, frl_mujoco_observation *observation) {
    static const double MAX_SEEN_SPEED = 10;
    frl_mujoco_emit_joints(observation, scene, 1, MAX_SEEN_SPEED);
}

// All of such a task but its model and its `score`.
#define FRL_UPRIGHT_TASK                                                                           \
    .fixed_pairs = true, .nq = 3, .frame_skip = 4, .position_noise = 5e-3, .velocity_noise = 5e-3, \
    .position = frl_mujoco_slide_position, .observe = frl_upright_observe
