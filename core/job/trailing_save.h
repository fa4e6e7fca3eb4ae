// Nearly all of a large checkpoint is replay's rings of observations and frames. A second thread copies them
// one after another, oldest row first, while training goes on. The trainer waits only if it would overwrite a
// row that has not been copied.
#pragma once

#include "core/job/checkpoint.h"
#include "core/replay/replay.h"

enum { FRL_TRAILING_SAVE_BYTES = 4 << 20 }; // a smaller ring is copied at once

typedef struct frl_trailing_save frl_trailing_save;

// Adds each of these rings of replay as a section, named by `prefix` and its table. After that the writer
// takes nothing but its commit or its abandoning. NULL, with a writer that has failed, if memory has run out.
frl_trailing_save *frl_trailing_save_start(frl_replay *replay, const frl_row_ring *rings, int ring_count,
                                           const char *prefix, frl_session *session,
                                           frl_checkpoint_writer *writer);

// Waits until the session is no longer read. NULL is fine.
void frl_trailing_save_finish(frl_trailing_save *save);
