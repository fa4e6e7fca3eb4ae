// What an env observes and accepts. Plain data: copy it freely.
#pragma once

#include "core/base/limits.h"

#include <stdint.h>

typedef enum { FRL_ACTION_BOX, FRL_ACTION_DISCRETE } frl_action_kind;

// Actions travel as floats. A discrete one is a single whole number in [start, start + count).
typedef struct {
    frl_action_kind kind;
    int size; // floats per action
    int count;
    int start;
    float low[FRL_MAX_ACTION_SIZE]; // box only; may be infinite
    float high[FRL_MAX_ACTION_SIZE];
} frl_action_space;

typedef struct {
    int observation_size; // floats per observation
    frl_action_space action;
} frl_spaces;
