// Nearly all of a large checkpoint is replay's ring of observations. A second thread copies it, oldest first,
// while training goes on, and the trainer waits only if it would overwrite a row that has not been copied.
#pragma once

#include "core/job/checkpoint.h"
#include "core/replay/replay.h"

enum { FRL_TRAILING_SAVE_BYTES = 4 << 20 }; // a smaller ring is copied at once

typedef struct frl_trailing_save frl_trailing_save;

// Adds the ring to the writer's last section, after which the writer takes nothing but its commit or its
// abandoning. NULL, with a writer that has failed, if memory has run out.
frl_trailing_save *frl_trailing_save_start(const frl_replay *replay, frl_session *session,
                                           frl_checkpoint_writer *writer);

// Returns once replay may have had this many observations added in all.
void frl_trailing_save_make_room(frl_trailing_save *save, int64_t observations_added);

// Waits until the session is no longer read. NULL is fine.
void frl_trailing_save_finish(frl_trailing_save *save);
