// All that an actor does for its present job: the offer, and a worker for each lease. It knows no transport.
#pragma once

#include "client/actor/actor.h"
#include "client/actor/describe.h"
#include "client/actor/worker.h"

// Start it zeroed, apart from the config.
typedef struct {
    const frl_actor_config *config;
    frl_env_control control; // the only part that other threads may touch

    char job_id[FRL_MAX_NAME_BYTES], env[FRL_MAX_NAME_BYTES]; // of the offer
    bool assigned;                                            // since the offer
    const frl_env_type *type;                                 // likewise; NULL unless it could be loaded
    frl_description description;
    frl_worker *workers[FRL_MAX_ACTORS]; // by lease
} frl_duties;

// For a request whose lease is in range. The answer lasts until the next call, and has no body if the request
// needs none. A dismissal has none.
bool frl_duties_handle(frl_duties *duties, const Fastrl__V1__DaemonMessage *request,
                       Fastrl__V1__ActorMessage *answer, frl_error *error);

// Forgets the job and closes its envs.
void frl_duties_clear(frl_duties *duties);
