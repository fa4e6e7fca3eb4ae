#pragma once

#include "core/graph/backend.h"

// Gives every state its first value. The values come from the graph's seed, and are the same on every
// backend. A wide orthogonal layer takes seconds, so `cancelled`, which may be NULL, is asked along the way.
bool frl_fill_states(frl_session *session, bool (*cancelled)(void *context), void *context, frl_error *error);
