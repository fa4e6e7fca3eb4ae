// An env is a batch of slots, each an independent copy of one task, behind a table of functions. It belongs
// to one thread at a time. It holds no randomness of its own: each call brings the slots' streams.
#pragma once

#include "core/base/error.h"
#include "core/base/rng.h"
#include "core/env/metrics.h"
#include "core/env/spaces.h"
#include "core/env/spec.h"

#include <stddef.h>

typedef struct frl_env_type frl_env_type;

typedef struct {
    const frl_env_type *type;
    int slots;

    // Set by the type's `open`.
    frl_spaces spaces;
    size_t state_bytes;     // of one slot, for `save` and `restore`
    size_t slot_bytes;      // about the memory that each slot takes
    double control_seconds; // simulated time per step; 0 if unknown
    void *data;

    frl_env_metrics *metrics; // for `open`, `reset` and `step` to report to; never NULL
    int failed_slot;          // a `step` that fails sets it if one slot is to blame; else -1
    bool is_inner;            // the metrics are those of the env around it
} frl_env;

// One step of every slot. Each array has a row per slot.
typedef struct {
    const float *actions; // finite, in the env's units
    frl_rng *rngs;
    float *observations; // after the step, also when it ends the episode
    float *rewards;
    uint8_t *flags; // FRL_STEP_* of core/replay/chunk.h
    const bool
        *idle; // slots that sit this step out, and whose state, stream and rows stay as they are; or NULL
} frl_env_step;

static inline bool frl_slot_is_idle(const frl_env_step *step, int slot) {
    return step->idle && step->idle[slot];
}

struct frl_env_type {
    const char *id;
    const char *summary;   // one line, for listings
    int max_episode_steps; // the caller truncates an episode here; 0 for no limit
    bool expensive;        // a step runs physics, so slots are worth spreading over cores
    bool unsaveable;       // slots have state that `save` cannot give, so episodes restart on resuming
    const void *task;      // for functions that several types share

    // For an env that also truncates episodes by itself: the same one, which does not. Else NULL.
    const frl_env_type *unlimited;

    // The library that simulates it, for a run's record of versions. All NULL if there is none.
    const char *simulator;
    const char *(*simulator_version)(void);
    bool (*model_hash)(const frl_env_type *type, uint64_t *hash, frl_error *error);

    // `close` is called even when `open` failed, and may be NULL.
    bool (*open)(frl_env *env, frl_error *error);
    void (*close)(frl_env *env);

    // Begins an episode. A slot is reset before its first step and after each end, never by `step` itself.
    bool (*reset)(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error);
    bool (*step)(frl_env *env, const frl_env_step *step, frl_error *error);

    // All that a slot's future depends on, bit for bit. `state` may be unaligned. NULL if state_bytes is 0.
    void (*save)(const frl_env *env, int slot, void *state);
    void (*restore)(frl_env *env, int slot, const void *state);

    // Frees a type that was made at run time; NULL for a constant one. See load.h.
    void (*unload)(const frl_env_type *type);
};

// NULL on failure. The type must outlive the env.
frl_env *frl_env_create(const frl_env_type *type, int slots, frl_error *error);
// For the `open` of an env that is built around another. The inner one has its slots, reports to its metrics,
// and gets its id on errors. Its `close` destroys the inner one.
frl_env *frl_env_open_inside(const frl_env *outer, const frl_env_type *type, frl_error *error);
void frl_env_destroy(frl_env *env);

// The spaces of a type, from a short-lived env.
bool frl_env_describe(const frl_env_type *type, frl_spaces *spaces, frl_error *error);

// The envs that a program knows, in the order to list them. A test may make a longer one.
typedef struct {
    const frl_env_type *const *types;
    size_t count;
    // For gym: and python: envs, in a program that runs inside Python; else NULL.
    const frl_env_type *(*load_python)(const frl_env_spec *spec, frl_error *error);
} frl_env_catalog;

frl_env_catalog frl_builtin_envs(void);

// NULL with FRL_BAD_INPUT, naming the nearest id or the version that there is.
const frl_env_type *frl_env_find(frl_env_catalog catalog, const char *id, frl_error *error);
