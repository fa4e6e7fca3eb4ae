// Carries out the daemon's requests on a lease of slots. It knows no transport.
#pragma once

#include "core/env/collector.h"
#include "core/env/wrapper.h"
#include "proto/messages.h"

// Start it zeroed, apart from the first two fields.
typedef struct {
    const frl_env_type *env;
    frl_env_control *control; // may be NULL

    // From the assignment.
    frl_env_wrapper wrapper;
    const frl_backend *backend;
    frl_policy *policy;
    frl_agent *agent;
    frl_collector *collector;
    uint64_t seed;
    uint32_t first_slot, slots;

    // What the last answer points to.
    Fastrl__V1__Chunk chunk;
    frl_buffer frames;
    frl_env_totals_message env_totals;
    frl_evaluation scores;
    frl_evaluation_message evaluation;
    Fastrl__V1__SlotState slot_state;
    frl_buffer saved_slots;
} frl_worker;

// The answer lasts until the next call, and has no body if the request needs none.
bool frl_worker_handle(frl_worker *worker, const Fastrl__V1__DaemonMessage *request,
                       Fastrl__V1__ActorMessage *answer, frl_error *error);
void frl_worker_free(frl_worker *worker);
