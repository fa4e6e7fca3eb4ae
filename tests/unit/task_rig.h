// A task env with the arrays of one step. A test that uses it links frl_env.
#pragma once

#include "core/env/env.h"

enum { TASK_RIG_SLOTS = 3, TASK_RIG_NUMBERS = 64 };

typedef struct {
    const frl_env_type *type;
    frl_env *env;
    int size; // of an observation
    frl_rng rngs[TASK_RIG_SLOTS];
    float actions[TASK_RIG_SLOTS * TASK_RIG_NUMBERS], observations[TASK_RIG_SLOTS * TASK_RIG_NUMBERS];
    float rewards[TASK_RIG_SLOTS];
    uint8_t flags[TASK_RIG_SLOTS];
    frl_error error;
} task_rig;

#define TASK_RIG_CRAB FRL_SOURCE_DIR "/tests/fixtures/task/crab.yaml"

// Writes task.yaml in the test's directory, beside crab.xml, in which `from` is replaced by `to` unless it is
// NULL. Gives the task's path.
const char *task_rig_write(const char *text, const char *from, const char *to);

// Loads, and resets `slots` slots, with the streams of those from `first` on.
bool task_rig_start(task_rig *r, const char *path, const char *kwargs, int first, int slots);
bool task_rig_reset(task_rig *r, int slot);
// An action follows from its slot's stream, and does not advance it.
bool task_rig_step(task_rig *r, const bool *idle);
void task_rig_stop(task_rig *r);
