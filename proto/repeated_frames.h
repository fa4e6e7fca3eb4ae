// A stacked image repeats all but one frame of the step before. A chunk's message leaves those out.
#pragma once

#include "core/base/buffer.h"
#include "proto/messages.h"

// Makes the message point into `room`. It stays as it is if nothing is stacked, or if there is no memory.
void frl_drop_repeated_frames(Fastrl__V1__Chunk *message, const frl_spaces *spaces, frl_buffer *room);

// The reverse, for a message that should hold so many steps and slots. FRL_BAD_INPUT if its lengths do not
// fit.
bool frl_restore_repeated_frames(Fastrl__V1__Chunk *message, int steps, int slots, const frl_spaces *spaces,
                                 frl_buffer *room, frl_error *error);
