// Settings while the layers are put over each other, with the place that each value came from.
#pragma once

#include "core/job/settings_table.h"
#include "core/job/zoo_files.h"

typedef enum { FRL_FROM_DEFAULT, FRL_FROM_PRESET, FRL_FROM_ZOO, FRL_FROM_FILE, FRL_FROM_FLAG } frl_layer;

typedef struct {
    frl_layer layer;
    const char *source;
    int line;
    bool implied; // by the value of the whole that this row is a part of
} frl_origin;

typedef struct {
    frl_arena *arena;
    const frl_algorithm *algorithm;
    frl_zoo_files *zoo_files; // for notes, once a zoo entry is applied
    frl_settings settings;
    frl_origin origins[FRL_MAX_SETTING_ROWS];
} frl_draft;

// Starts from the defaults of the algorithm that the node names.
bool frl_draft_begin(frl_draft *draft, frl_arena *arena, const frl_yaml *algo, frl_error *error);

// Call it for the lowest layer first.
bool frl_draft_set(frl_draft *draft, frl_layer layer, frl_yaml_item item, frl_error *error);

// Puts a row back to its default.
bool frl_draft_reset(frl_draft *draft, const frl_setting *row, frl_error *error);

// Once the policy is known, gives its defaults to the rows that no layer has set.
bool frl_draft_take_policy_defaults(frl_draft *draft, frl_error *error);

// Resolves the defaults that depend on other settings, and checks the settings against each other.
bool frl_draft_finish(frl_draft *draft, frl_error *error);
