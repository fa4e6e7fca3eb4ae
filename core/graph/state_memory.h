// Where a backend that works in the host's memory keeps a state.
#pragma once

#include "core/base/arena.h"
#include "core/graph/backend.h"

// Zeroed room for `items` of the state's type, which the arena owns. NULL on failure.
void *frl_state_memory(frl_arena *arena, const frl_state_def *state, size_t items,
                       const frl_session_options *options, frl_error *error);

// Before the host reads these bytes of a state in order. On disk they would otherwise come a page at a time.
void frl_state_expect_read(const frl_state_def *state, void *data, size_t bytes);
