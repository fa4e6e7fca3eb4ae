// An entry of a zoo file, as the settings that rl-baselines3-zoo would make of it.
#pragma once

#include "core/job/settings_draft.h"

// Puts the entry over the draft, whose `zoo_files` take the notes. A key that one of the higher layers has is
// not looked at, so that a job can drop what fastrl lacks. The error has a line for each thing that is wrong.
bool frl_zoo_apply_entry(frl_draft *draft, frl_yaml_item entry, const frl_yaml *const *higher_layers,
                         int higher_count, frl_error *error);
