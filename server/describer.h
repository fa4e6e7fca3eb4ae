// Learns an env's spaces from a short-lived actor, so that the daemon never loads an env itself.
#pragma once

#include "core/base/buffer.h"
#include "core/base/error.h"
#include "core/env/simulator.h"
#include "core/env/spaces.h"
#include "core/job/settings.h"
#include "fastrl/v1/actors.pb-c.h"

#include <uv.h>

typedef struct frl_describer frl_describer;

// Plain data.
typedef struct {
    frl_spaces spaces;
    uint64_t slot_bytes;
    bool expensive, unsaveable;
    frl_simulator simulator;
} frl_env_description;

// Fails with the message's own error, if it has one.
bool frl_env_description_from_message(const Fastrl__V1__Description *message, const char *env,
                                      frl_env_description *description, frl_error *error);

// Exactly one of `description` and `error` is given, and lasts only for the call. So does `packed`, the
// actor's whole fastrl.v1.Description.
typedef void frl_described(void *context, const frl_env_description *description, const frl_buffer *packed,
                           const frl_error *error);

// Calls `done` once, in a later turn of the loop, when the process is gone. The describer then frees itself.
// The settings and texts must last until then. `bundle_path` is only for a task file.
frl_describer *frl_describer_start(uv_loop_t *loop, const char *actor_program, const frl_settings *settings,
                                   const char *bundle_path, bool baselines, frl_described *done,
                                   void *context, frl_error *error);

// Has `done` called soon, with FRL_CANCELLED.
void frl_describer_cancel(frl_describer *describer);
