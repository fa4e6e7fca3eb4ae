// A job's dataset, from the user's disk to a checked file in fastrl's format.
#pragma once

#include "core/job/settings.h"

// A descriptor of the file itself or of an unnamed conversion, for the caller to close. -1 on failure.
// Warns of a dataset that was recorded on another env than the job's.
int frl_dataset_load(const frl_settings *settings, frl_error *error);
