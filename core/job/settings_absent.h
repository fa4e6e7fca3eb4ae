// Keys that are no setting of the job: misspellings, other algorithms' settings, and other trainers'.
#pragma once

#include "core/job/settings_table.h"

// A setting of Stable-Baselines3 or its zoo that fastrl does not have.
typedef struct {
    const char *name;
    const char *algos;  // as in frl_setting_default
    const char *off;    // the one value that asks for nothing, and so is accepted; or NULL
    const char *advice; // NULL: leave it out
} frl_absent_setting;

const frl_absent_setting *frl_absent_setting_at(int index); // NULL past the end

// For a key that has no row for the algorithm. True if it is an absent setting that is turned off; otherwise
// the error says which kind of key it is.
bool frl_absent_setting_accept(const frl_yaml *key, const frl_yaml *value, const frl_algorithm *algorithm,
                               frl_error *error);

// The name of a row that a key probably stands for, or NULL. A NULL algorithm means any.
const char *frl_setting_suggest(const char *key, const frl_algorithm *algorithm);
