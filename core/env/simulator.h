// What, beside its name and spaces, two builds of an env must share to be the same task. Plain data.
#pragma once

#include <stdint.h>

// All empty or 0 for an env without a simulator.
typedef struct {
    char name[32];
    char version[32];
    uint64_t model_hash; // of the model's file
} frl_simulator;
