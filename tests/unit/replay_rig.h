// Replay with no algorithm around it. Python reaches it too (tests/reference/test_replay.py).
#pragma once

#include "core/replay/replay.h"

// A row of a sample. The first number of an action is free to name its transition.
typedef struct {
    float obs[2], action[2], next_obs[2], reward, discount, weight;
} rig_row;

enum { RIG_ERRORS = 4 }; // per row: two members of two columns

typedef struct {
    frl_settings settings;
    frl_graph *graph;
    frl_session *session;
    frl_arena arena;
    frl_normalizer normalizer;
    frl_replay replay;
    frl_state remaining, rows, errors;
    frl_program sample, prioritize;
} rig;

// `settings` are lines of a SAC job. `episodes` is 0 for what `buffer_size` gives.
rig *rig_open(const char *settings, int episodes, const char *directory, frl_error *error);
void rig_close(rig *r);

void rig_add(rig *r, const frl_transition *transition);
void rig_sample(rig *r, rig_row *rows);           // `batch_size` of them
void rig_prioritize(rig *r, const float *errors); // of the latest sample
void rig_write(rig *r, const char *state, const void *data);
void rig_read_tree(rig *r, float *tree);
