#pragma once

#include "core/graph/backend.h"

// Gives every state its first value. The values come from the graph's seed, and are the same on every
// backend.
bool frl_fill_states(frl_session *session, frl_error *error);
