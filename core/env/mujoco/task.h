// A MuJoCo env is a model file and a task: how an episode starts, what is observed, and what is paid.
// The rest is shared: one mjModel, an mjData per slot, stepping, instability, errors, save and restore.
#pragma once

#include "core/env/env.h"

#include <mujoco/mujoco.h>

// One env step, just simulated.
typedef struct {
    const mjModel *model;
    mjData *data;    // a task that reads contact forces calls mj_rnePostConstraint on it
    double velocity; // of the task's `position`, over the step
    double effort;   // the sum of the squared actions
} frl_mujoco_transition;

typedef struct {
    double reward;
    bool terminated;
} frl_mujoco_outcome;

typedef struct {
    const char *model_file; // as for frl_mujoco_load_model
    const char *floor;      // the one geom that the robot can touch, for faster collisions; else NULL
    int frame_skip;         // physics steps per env step

    // Moves qpos and qvel away from the model's defaults, for a new episode.
    void (*randomize)(const mjModel *model, mjData *data, frl_rng *rng);
    // How far the robot has come. It may read the state, xpos and xipos; no more survives a restore.
    double (*position)(const mjModel *model, const mjData *data);
    frl_mujoco_outcome (*score)(const frl_mujoco_transition *transition);
    int (*observation_size)(const mjModel *model);
    void (*observe)(const mjModel *model, const mjData *data, float *observation);
} frl_mujoco_task;

// Copies numbers into an observation, and gives the place after them.
static inline float *frl_mujoco_emit(float *observation, const mjtNum *values, mjtSize count) {
    for (mjtSize i = 0; i < count; i++)
        observation[i] = (float)values[i];
    return observation + count;
}

bool frl_mujoco_open(frl_env *env, frl_error *error);
void frl_mujoco_close(frl_env *env);
bool frl_mujoco_reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error);
bool frl_mujoco_step(frl_env *env, const frl_env_step *step, frl_error *error);

// A saved slot is mjSTATE_INTEGRATION, then xpos and xipos, then the last observation.
void frl_mujoco_save(const frl_env *env, int slot, void *state);
void frl_mujoco_restore(frl_env *env, int slot, const void *state);

// The rest of a task's frl_env_type.
#define FRL_MUJOCO_ENV(mujoco_task)                                                               \
    .expensive = true, .task = (mujoco_task), .open = frl_mujoco_open, .close = frl_mujoco_close, \
    .reset = frl_mujoco_reset, .step = frl_mujoco_step, .save = frl_mujoco_save,                  \
    .restore = frl_mujoco_restore, .simulator = "mujoco", .simulator_version = mj_versionString
