// A gRPC server. It answers reflection (v1 and v1alpha) and grpc.health.v1.Health by itself.
#pragma once

#include "proto/address.h"
#include "proto/call.h"

#include <uv.h>

typedef struct frl_server frl_server;

// A call's first handler to run is `message`, or `closed`. A unary or server-streaming call gets one message.
typedef struct {
    const frl_method *method;
    frl_call_handlers handlers;
} frl_route;

// The routes must outlive the server. Its first connection makes the whole process ignore SIGPIPE.
frl_server *frl_server_create(uv_loop_t *loop, const frl_route *routes, size_t route_count, void *context,
                              frl_error *error);

// Clients can connect as soon as this returns; up to FRL_MAX_LISTENERS addresses. Makes the socket's
// directory (mode 0700) if it is missing, and the socket with mode 0600. Replaces a socket that nothing
// listens on; fails with FRL_BAD_INPUT if something does, or if the path is another kind of file.
bool frl_server_listen(frl_server *server, const frl_address *address, frl_error *error);

// Removes the sockets and ends open calls with UNAVAILABLE. What is queued gets FRL_CLOSE_TIMEOUT_MS to
// leave. The loop must run on: it calls the remaining `closed` handlers, closes every handle and frees the
// server.
void frl_server_close(frl_server *server);
