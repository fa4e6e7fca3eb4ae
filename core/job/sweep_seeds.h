// The `seeds` of a sweep file.
#pragma once

#include "core/base/limits.h"
#include "core/format/yaml_tree.h"

#include <stdint.h>

typedef struct {
    int count;
    uint64_t items[FRL_MAX_SWEEP_JOBS];
} frl_seeds;

// Reads a count such as 5, which is 1 to 5, a range such as 10-19, or a list of seeds and ranges.
bool frl_seeds_parse(const frl_yaml *node, frl_seeds *seeds, frl_error *error);
