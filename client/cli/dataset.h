// A job's dataset, from the user's disk to a checked file in fastrl's format.
#pragma once

#include "core/base/error.h"

// A descriptor of the file itself or of an unnamed conversion, for the caller to close. -1 on failure.
int frl_dataset_load(const char *source, frl_error *error);
