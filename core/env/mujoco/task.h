// A MuJoCo env is a model file and a task: how an episode starts, what is observed, and what is paid.
// The rest is shared: one mjModel, an mjData per slot, stepping, instability, errors, save and restore.
#pragma once

#include "core/env/env.h"

#include <mujoco/mujoco.h>

enum { FRL_MUJOCO_MAX_BODIES = 3 };

// One slot, as its task sees it.
typedef struct {
    const mjModel *model;
    mjData *data;
    // Where the task's `bodies` are. Like all that MuJoCo derives from the state, they lag it by a physics
    // step.
    const mjtNum *bodies[FRL_MUJOCO_MAX_BODIES];

    // Of the env step just simulated, for `score`.
    double velocity; // of the task's `position`
    double effort;   // the sum of the squared actions
} frl_mujoco_scene;

typedef struct {
    double reward;
    bool terminated;
} frl_mujoco_outcome;

// An observation in the making. With no `values`, it is only being measured.
typedef struct {
    float *values;
    int size;
} frl_mujoco_observation;

typedef struct {
    const char *model_file; // as for frl_mujoco_load_model
    bool fixed_pairs;       // few geoms can touch, so a list of them beats a search; see pairs.h
    int nq, nv, nsite;      // the least that the task reads of a model; one with fewer is refused
    const char *bodies[FRL_MUJOCO_MAX_BODIES]; // the names of those whose positions it reads
    int frame_skip;                            // physics steps per env step
    bool reads_contact_forces; // in cfrc_ext, which are otherwise not computed, and are zero after a reset

    // A new episode moves each qpos and qvel from the model's default, uniformly by up to this much.
    double position_noise, velocity_noise;
    bool normal_velocities;                      // velocity_noise is a standard deviation instead
    void (*arrange)(mjData *data, frl_rng *rng); // then places objects and goals; may be NULL

    // How far the robot has come; may be NULL. It may read the state, xpos and xipos; no more survives a
    // restore.
    double (*position)(const frl_mujoco_scene *scene);
    frl_mujoco_outcome (*score)(const frl_mujoco_scene *scene);
    void (*observe)(const frl_mujoco_scene *scene, frl_mujoco_observation *observation);
} frl_mujoco_task;

// Appends numbers to an observation.
static inline void frl_mujoco_emit(frl_mujoco_observation *observation, const mjtNum *values, mjtSize count) {
    for (mjtSize i = 0; observation->values && i < count; i++)
        observation->values[observation->size + i] = (float)values[i];
    observation->size += (int)count;
}

// The same, each cut to [-bound, bound].
static inline void frl_mujoco_emit_clipped(frl_mujoco_observation *observation, const mjtNum *values,
                                           mjtSize count, double bound) {
    for (mjtSize i = 0; i < count; i++)
        frl_mujoco_emit(observation, &(mjtNum){FRL_MIN(FRL_MAX(values[i], -bound), bound)}, 1);
}

bool frl_mujoco_model_hash(const frl_env_type *type, uint64_t *hash, frl_error *error);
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
    .restore = frl_mujoco_restore, .simulator = "mujoco", .simulator_version = mj_versionString,  \
    .model_hash = frl_mujoco_model_hash
