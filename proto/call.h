// One gRPC call, as the server or the client sees it.
//
// Everything in proto/ belongs to the thread that runs the libuv loop. Handlers run from that loop and never
// from inside a function of this library, so any function may be called from any handler.
//
// The library owns a call. The pointer is good until the call's `closed` handler returns. That handler runs
// exactly once, however the call ends. Sending on a call that is ending does nothing.
#pragma once

#include "core/base/arena.h"
#include "proto/status.h"

#include <protobuf-c/protobuf-c.h>

typedef struct frl_call frl_call;

typedef enum { FRL_UNARY, FRL_SERVER_STREAM, FRL_BIDI_STREAM } frl_method_kind;

typedef struct {
    const ProtobufCServiceDescriptor *service; // &fastrl__v1__jobs__descriptor
    const char *name;                          // "Submit"
    frl_method_kind kind;
    size_t max_message_bytes; // in either direction; 0 for FRL_MAX_MESSAGE_BYTES
} frl_method;

// Any of these may be NULL.
typedef struct {
    // A message of the method's type, which lasts until the handler returns. Its strings are valid UTF-8,
    // and each `bytes` or repeated field is aligned to 64 bytes. Submessages that were absent are NULL.
    void (*message)(frl_call *call, const void *message);
    // Server, bidirectional calls only: the client will send no more.
    void (*input_ended)(frl_call *call);
    // frl_call_writable is true again, after a send had made it false.
    void (*drained)(frl_call *call);
    // `error` is NULL if the call ended with status OK. On a server it is FRL_CANCELLED when the client gave
    // up, and FRL_UNAVAILABLE when the connection broke. It can run with no message before it.
    void (*closed)(frl_call *call, const frl_error *error);
} frl_call_handlers;

void *frl_call_context(const frl_call *call); // as given to frl_server_create or frl_channel_call
void *frl_call_data(const frl_call *call);    // the owner's state for this one call; NULL at first
void frl_call_set_data(frl_call *call, void *data);

bool frl_call_is_remote(const frl_call *call);   // it goes over TCP, loopback included
const char *frl_call_peer(const frl_call *call); // "10.0.0.2:41234", "[::1]:41234" or "local"

// Inside a `message` handler: takes over the message's memory, with no copy. Any thread may then read the
// message, until it is released with frl_arena_free.
frl_arena frl_call_keep_message(frl_call *call);

// Packs the message, writes what the socket takes at once, and queues the rest for the loop. Bytes of a
// string that are not UTF-8 go out as '?'. False if the call is ending, which it also is after a message past
// the method's limit, or a send with more than FRL_MAX_QUEUED_BYTES waiting on its connection; `closed` tells
// why.
bool frl_call_send(frl_call *call, const void *message);

// False while more than FRL_WRITABLE_QUEUED_BYTES wait, and once the call is ending. A sender that can wait
// loops on this, and goes on in `drained`.
bool frl_call_writable(const frl_call *call);

// What has been sent and still waits for the peer to make room.
size_t frl_call_queued_bytes(const frl_call *call);

// Ends the call at once and drops what is queued. Both sides get FRL_CANCELLED.
void frl_call_cancel(frl_call *call);

// Server: each ends the call after what is queued, now or in any later turn of the loop. No handler but
// `closed` runs afterwards.
void frl_call_reply(frl_call *call, const void *message);     // a last message and OK
void frl_call_finish(frl_call *call, const frl_error *error); // NULL for OK
void frl_call_refuse(frl_call *call, frl_status status, const char *format, ...) FRL_PRINTF(3);

// Client, bidirectional calls only: says that no more messages follow. Other calls end with their request.
void frl_call_end_output(frl_call *call);

// Inside `closed`: the exact status.
frl_status frl_call_status(const frl_call *call);
