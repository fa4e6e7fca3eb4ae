// The env of a task file: an mjData for each slot, stepping, instability, errors, save and restore.
#pragma once

#include "core/env/env.h"
#include "core/env/task/task.h"

// For a type's `open`. The task must outlive the env, or with `give` goes with it, also on failure.
bool frl_task_env_open(frl_env *env, frl_compiled_task *task, bool give, frl_error *error);

void frl_task_env_close(frl_env *env);
bool frl_task_env_reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error);
bool frl_task_env_step(frl_env *env, const frl_env_step *step, frl_error *error);

// A saved slot starts with mjSTATE_INTEGRATION, xpos and xipos.
void frl_task_env_save(const frl_env *env, int slot, void *state);
void frl_task_env_restore(frl_env *env, int slot, const void *state);

// What the frl_env_types of all tasks have in common.
#define FRL_TASK_ENV                                                                                        \
    .expensive = true, .close = frl_task_env_close, .reset = frl_task_env_reset, .step = frl_task_env_step, \
    .save = frl_task_env_save, .restore = frl_task_env_restore, .simulator = "mujoco",                      \
    .simulator_version = mj_versionString

// A slot's simulation, for drawing it; it lasts as long as the env. False for any other env, and for a
// wrapper.
bool frl_task_slot(const frl_env *env, int slot, const mjModel **model, const mjData **data);
