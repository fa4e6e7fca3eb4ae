// A compiled task running in some slots: what the files of the task env share.
#pragma once

#include "core/env/env.h"
#include "core/env/task/task.h"

typedef struct frl_simulation frl_simulation;

typedef struct {
    frl_task_machine machine; // first, so that its `refresh` finds the slot
    const frl_simulation *simulation;
    mjModel *model; // its own if the task randomises
    mjData *data;
    double *memory;
    float *observation;  // the last sound one, which stands in when the simulation blows up
    bool model_is_stale; // its parameters were restored, and what follows from them was not
} frl_robot;

struct frl_simulation {
    const frl_compiled_task *task;
    frl_compiled_task *own_task; // the same, if it goes with the env
    mjModel model;               // shares the task's arrays, but has flags of its own
    frl_robot *robots;           // one for each slot
    int *metrics[FRL_TASK_TERM_KINDS];

    frl_source_set reads, randomized;
    bool has_feedback;   // the controls may change between physics steps
    bool spares_sensors; // only the last physics step of an action computes them, and only if they are read

    double *original[FRL_SOURCE_COUNT]; // the task's own parameters
    mjData *scratch_data;               // for frl_slot_model_update
    mjtNum *scratch_state;              // an aligned integration state
    frl_arena arena;
};

// episode.c; call these under the guard.
bool frl_robot_reset(frl_robot *robot, frl_rng *rng, frl_error *error);
bool frl_robot_step(const frl_env *env, int slot, const frl_env_step *step, frl_error *error);
void frl_robot_refresh(frl_task_machine *machine);

// saved_state.c
size_t frl_robot_state_bytes(const frl_robot *robot);
