// A compiled task file (docs/tasks.md) with its model. It does not change, so envs on any threads share it.
#pragma once

#include "core/base/arena.h"
#include "core/env/mujoco/model.h"
#include "core/env/spaces.h"
#include "core/env/task/probes.h"

// In the order that they run.
typedef enum {
    FRL_START_EARLY, // commands and state that do not read the simulation
    FRL_RANDOMIZE,
    FRL_RESET,
    FRL_START_LATE, // the other commands and state, and what `previous` gives

    FRL_REMEMBER, // for `previous`
    FRL_CONTROL,
    FRL_JUDGE,   // terminations
    FRL_SCORE,   // rewards, info and success
    FRL_ADVANCE, // state, commands and events
    FRL_OBSERVE,
    FRL_TASK_PHASES,
} frl_task_phase;

typedef enum {
    FRL_OBSERVATIONS,
    FRL_CRITIC_OBSERVATIONS,
    FRL_TERMINATIONS,
    FRL_REWARDS,
    FRL_INFO,
    FRL_SUCCESS, // one or none
    FRL_TASK_TERM_KINDS,
} frl_task_term_kind;

typedef struct {
    const frl_expr *value;
    const char *metric; // NULL for an observation
    const char *origin; // the file, line and key
} frl_task_term;

typedef struct {
    frl_task_term *items;
    int count;
} frl_task_terms;

// The start of a slot's memory.
enum { FRL_MEMORY_STEP, FRL_MEMORY_TERMINATED, FRL_MEMORY_HEADER };

typedef struct {
    mjModel *model;
    int frame_skip, max_episode_steps;
    int keyframe; // -1 for none
    bool fixed_pairs, forward_after_step;
    frl_spaces spaces;

    frl_task_program programs[FRL_TASK_PHASES];
    frl_task_terms terms[FRL_TASK_TERM_KINDS];
    const frl_probe *probes;
    int register_count, memory_size;
    int action_at; // in the memory
    frl_arena arena;
} frl_compiled_task;

typedef struct {
    const char *name; // for messages
    const void *text;
    size_t size;
    const char *kwargs; // as in frl_env_spec

    // Gives the model that the file calls `path`, as frl_mujoco_load_model does. It is called under the
    // guard.
    mjModel *(*load_model)(const void *context, const char *path, frl_spec_edit edit, frl_error *error);
    const void *context;
} frl_task_file;

// NULL on failure: FRL_BAD_INPUT with the file and line for a mistake. Keeps no pointer into `file`.
frl_compiled_task *frl_task_compile(const frl_task_file *file, frl_error *error);
void frl_task_free(frl_compiled_task *task); // NULL is fine
