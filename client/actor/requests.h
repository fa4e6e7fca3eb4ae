// The daemon's requests that wait in an actor, oldest first.
#pragma once

#include "proto/messages.h"

typedef struct frl_queued_request {
    struct frl_queued_request *next;
    const Fastrl__V1__DaemonMessage *message;
    frl_arena memory;
} frl_queued_request;

// Start it zeroed.
typedef struct {
    frl_queued_request *oldest, *newest;
    int counts[FRL_MAX_ACTORS]; // by lease
} frl_requests;

// From inside the call's message handler. Fails for a lease that is out of range or has too many waiting.
bool frl_requests_add(frl_requests *requests, frl_call *call, const Fastrl__V1__DaemonMessage *message,
                      frl_error *error);
void frl_requests_drop_oldest(frl_requests *requests);
