// Gathers a task file and all that its model needs into a bundle (core/format/bundle.h).
#pragma once

#include "core/base/buffer.h"

// Appends the bundle. Of the task it reads only `model`, but the model must compile. FRL_NOT_FOUND if there
// is no such task file, and FRL_BAD_INPUT with the file and line for a mistake in a file.
bool frl_task_pack(const char *task_path, frl_buffer *out, frl_error *error);
