// A client's connection to a gRPC server. It never reconnects: once it breaks, calls end with
// FRL_UNAVAILABLE.
#pragma once

#include "proto/call.h"
#include "proto/endpoint.h"

#include <uv.h>

typedef struct frl_channel frl_channel;

// Connects before it returns, which takes at most FRL_CONNECT_TIMEOUT_MS once the host's name is resolved.
// NULL with FRL_UNAVAILABLE if nothing answers, and with FRL_BAD_INPUT if TLS fails in a way that will last.
// A wrong token shows only in a call. An open channel keeps the loop alive. Ignores SIGPIPE for the whole
// process.
frl_channel *frl_channel_dial(uv_loop_t *loop, const frl_endpoint *endpoint, frl_error *error);

// The same with no credentials, as for a Unix socket.
frl_channel *frl_channel_open(uv_loop_t *loop, const frl_address *address, frl_error *error);

// Starts a call, which the caller follows with frl_call_send. Copies the handlers; the method must outlive
// the call. After `timeout_ms` (0: never) the call ends with DEADLINE_EXCEEDED, which is FRL_UNAVAILABLE.
// NULL, with no handler called, if the channel is broken or memory has run out.
frl_call *frl_channel_call(frl_channel *channel, const frl_method *method, frl_call_handlers handlers,
                           void *context, uint64_t timeout_ms, frl_error *error);

// A whole unary call, which runs the loop until it ends, so not for use in a handler. The reply lives in
// `*memory`, which must be empty and which the caller frees. NULL on failure.
const void *frl_channel_request(frl_channel *channel, const frl_method *method, const void *request,
                                uint64_t timeout_ms, frl_arena *memory, frl_error *error);

// Whether it has no call and the daemon has hung up, as on one that was idle, so that a new one loses
// nothing.
bool frl_channel_is_stale(const frl_channel *channel);

// Call once, also for a broken channel. What is queued gets FRL_CLOSE_TIMEOUT_MS to leave; then open calls
// end with FRL_CANCELLED. The loop must run on: it calls their `closed` handlers and closes every handle.
void frl_channel_close(frl_channel *channel);
