// A gRPC server. It answers reflection (v1 and v1alpha) and grpc.health.v1.Health by itself.
#pragma once

#include "proto/address.h"
#include "proto/call.h"
#include "proto/tls.h"
#include "proto/token.h"

#include <uv.h>

typedef struct frl_server frl_server;

// A call's first handler to run is `message`, or `closed`. A unary or server-streaming call gets one message.
typedef struct {
    const frl_method *method;
    frl_call_handlers handlers;
} frl_route;

// Who may call over TCP. Anyone may ask for the server's health, even in the clear on a port that has TLS.
typedef struct {
    frl_token client_token;         // for every method
    frl_token actor_token;          // for `actor_method` alone
    const frl_method *actor_method; // as a route has it
    frl_tls_identity *tls;          // NULL for none; it must last until the loop is empty
    bool insecure;                  // allows listening beyond loopback without TLS

    // Hears of each call that lacks the right token, as often as anyone cares to try. May be NULL.
    void (*turned_away)(const char *peer, const char *fault);

    // 0 for those of limits.h.
    int max_connections;
    uint64_t handshake_ms, idle_ms, dead_peer_ms;
} frl_server_access;

// The routes must outlive the server. Makes the whole process ignore SIGPIPE.
frl_server *frl_server_create(uv_loop_t *loop, const frl_route *routes, size_t route_count, void *context,
                              frl_error *error);

// Before listening on TCP. Copies `access`.
void frl_server_set_access(frl_server *server, const frl_server_access *access);

// Clients can connect as soon as this returns; up to FRL_MAX_LISTENERS addresses. Makes a Unix socket's
// directory (mode 0700) if it is missing, and the socket with mode 0600. Replaces a socket that nothing
// listens on; fails with FRL_BAD_INPUT if something does, or if the path is another kind of file.
bool frl_server_listen(frl_server *server, const frl_address *address, frl_error *error);

// The addresses in the order they were added, with the ports that were picked. NULL past the last.
const frl_address *frl_server_address(const frl_server *server, int index);

// Removes the sockets and ends open calls with UNAVAILABLE. What is queued gets FRL_CLOSE_TIMEOUT_MS to
// leave. The loop must run on: it calls the remaining `closed` handlers, closes every handle and frees the
// server.
void frl_server_close(frl_server *server);
