// A name for each number that an export takes and gives, as a JSON array of strings. NULL when memory runs
// out.
#pragma once

#include "core/policy/policy.h"

#include <jansson.h>

// "speed", "joints[2]" or "grid[1][0]". With stacked frames, "speed@t-1" is that of the frame before the
// last. Pixels have no names.
json_t *frl_observation_names(const frl_policy *policy);

// For each image, its `name` and `shape` as the env gives it, and `channels_last`.
json_t *frl_image_list(const frl_policy *policy);

json_t *frl_action_names(const frl_policy *policy);

// The name and shape of an action as the env takes it.
frl_observation_part frl_action_array(const frl_spaces *spaces);
