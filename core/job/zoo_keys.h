// The keys of a zoo entry that need more than a setting of the same name.
#pragma once

#include "core/job/settings_draft.h"

typedef struct {
    frl_draft *draft;
    const frl_yaml *entry;
    const frl_yaml *policy_kwargs; // parsed, and empty if there are none
} frl_zoo_reading;

// Each turns one key into settings, or refuses it.
typedef bool frl_zoo_key_reader(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error);

// For a key that is a setting as it stands.
frl_zoo_key_reader frl_zoo_read_setting;
// For one that changes nothing, which a note then says.
frl_zoo_key_reader frl_zoo_read_idle;

// Those that name Python classes or give their arguments, in zoo_classes.c.
frl_zoo_key_reader frl_zoo_read_features_extractor, frl_zoo_read_wrappers, frl_zoo_read_replay_class,
    frl_zoo_read_replay_kwargs, frl_zoo_read_optimizer_class, frl_zoo_read_optimizer_kwargs,
    frl_zoo_read_rms_prop;

// Sets a setting, with `place` to blame for it.
bool frl_zoo_set(const frl_zoo_reading *reading, const char *name, const char *text, const frl_yaml *place,
                 frl_error *error);

// The value itself, or what it says if it is a Python literal in a string. NULL on failure.
const frl_yaml *frl_zoo_literal(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error);
