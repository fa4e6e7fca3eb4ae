// Exploration noise on continuous actions, as `noise_type` and `noise_std` ask for it.
#pragma once

#include "core/algo/learner.h"

// While exploring: the action plus noise of its own for each row and dimension, clipped to [-1, 1].
// Without a noise_type, the action as it is.
frl_node frl_add_action_noise(frl_learner *learner, frl_node action);
