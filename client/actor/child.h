// What sets a process that the daemon started apart from a remote actor.
#pragma once

#include "core/base/error.h"

// Call it first: all of it carries over into an interpreter. For an env that is the user's code, the process
// also leads a group, so that whatever the env starts ends with it.
void frl_child_detach(bool runs_code);

// The process ends when the descriptor closes, even while an env hangs.
bool frl_child_follow_parent(int parent_fd, frl_error *error);

// For a child that has lost its stream: if the daemon is gone, ends the group as its death would have.
void frl_child_end_if_orphaned(void);
