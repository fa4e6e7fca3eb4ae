// The table of algorithms.
#pragma once

#include <stdbool.h>

typedef struct {
    const char *name;
    const char *summary;
    bool on_policy;
    bool box_actions;
    bool discrete_actions;
} frl_algorithm;

const frl_algorithm *frl_algorithm_at(int index); // NULL past the end
const frl_algorithm *frl_algorithm_find(const char *name);
