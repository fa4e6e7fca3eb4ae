// Steps a lease of consecutive slots with an agent and packs what happens into chunks. What a slot does
// depends on the seed, its number, the incarnation and the policies, never on the other slots of the lease
// or on where chunks end. It belongs to one thread at a time, and collecting allocates nothing.
#pragma once

#include "core/base/buffer.h"
#include "core/env/control.h"
#include "core/env/env.h"
#include "core/policy/agent.h"
#include "core/replay/chunk.h"

typedef struct frl_collector frl_collector;

typedef struct {
    const frl_env_type *env;
    uint64_t seed;
    uint64_t incarnation; // 0, and higher each time the slots get a new actor, so that no stream repeats
    int first_slot;
    int slots;
    int max_steps;            // of any one order
    frl_env_control *control; // outlives the collector; may be NULL
    frl_slot_needs needs;     // of the policy that will act
} frl_collector_config;

frl_collector *frl_collector_create(const frl_collector_config *config, frl_error *error);
void frl_collector_destroy(frl_collector *collector);

const frl_spaces *frl_collector_spaces(const frl_collector *collector);

// Carries out the order, with an agent whose policy has the needs given at creation and fits the env
// (frl_policy_fits of evaluate.h). The chunk's arrays are the collector's, and last until its next call.
// `restarted` is set in the first chunk, in a priming one and in the one after that.
//
// Fails with FRL_ENV_FAILED for the env's own error or a non-finite observation or reward, FRL_DIVERGED for a
// non-finite action (which the env never sees), FRL_CANCELLED when stopped, and FRL_BAD_INPUT for an order
// out of range. After a failure, only restore and destroy are allowed.
bool frl_collector_run(frl_collector *collector, frl_agent *agent, const frl_order *order, frl_chunk *chunk,
                       frl_error *error);

// Appends one record per slot, all of one size, in slot order. So the records of several collectors can be
// joined, and split differently for `restore`.
bool frl_collector_save(const frl_collector *collector, frl_buffer *out, frl_error *error);

// Continues bit for bit from the records of this lease's slots. FRL_BAD_INPUT, and no change, if they are of
// another version, env or slot.
bool frl_collector_restore(frl_collector *collector, const void *records, size_t size, frl_error *error);
