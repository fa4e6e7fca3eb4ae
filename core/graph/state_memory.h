// Where a backend that works in the host's memory keeps a state.
#pragma once

#include "core/base/arena.h"
#include "core/graph/backend.h"

// Zeroed room for `items` of the state's type, which the arena owns. NULL on failure.
void *frl_state_memory(frl_arena *arena, const frl_state_def *state, size_t items,
                       const frl_session_options *options, frl_error *error);

// The same for weights, gradients and a program's values, which products cross with long strides. A learner
// gets large ones on huge pages. An actor does not, since it touches only the rows that it runs.
float *frl_work_memory(frl_arena *arena, size_t floats, const frl_session_options *options);

// Before the host reads these bytes of a state in order. On disk they would otherwise come a page at a time.
void frl_state_expect_read(const frl_state_def *state, void *data, size_t bytes);
