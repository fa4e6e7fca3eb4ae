#pragma once

#include "core/base/canceller.h"
#include "core/graph/backend.h"

// Gives every state its first value. The values come from the graph's seed, and are the same on every
// backend. A wide orthogonal layer takes seconds, so this can be cancelled.
bool frl_fill_states(frl_session *session, frl_canceller canceller, frl_error *error);
