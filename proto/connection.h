// One HTTP/2 connection and its calls: what servers and channels share. Private to proto/.
//
// nghttp2's callbacks only record what happened. The owner's handlers run afterwards, in a dispatch, when
// no nghttp2 function is on the stack. A dispatch is also the only place where a call is freed.
#pragma once

#include "proto/call.h"
#include "proto/socket.h"
#include "proto/tcp.h"
#include "proto/tls.h"

#include <nghttp2/nghttp2.h>
#include <uv.h>

typedef struct frl_connection frl_connection;

// Whom a server takes its peer for. The owner is whoever can open its Unix socket.
typedef enum { FRL_STRANGER, FRL_ACTOR, FRL_CLIENT, FRL_OWNER, FRL_ROLE_COUNT } frl_role;

struct frl_call {
    frl_call *next;
    frl_connection *connection;
    int32_t stream;           // 0 once nghttp2 no longer refers to the call
    const frl_method *method; // NULL on a server until the request has been admitted
    const ProtobufCMethodDescriptor *types;
    frl_call_handlers handlers;
    void *context, *data;
    uint64_t deadline_ms; // on the loop's clock; 0 for none

    // From the peer's headers.
    size_t header_bytes;
    bool grpc_content, post, compressed;
    bool token_offered;
    frl_role role;
    size_t route; // server: one more than its index; 0 if there is no such method

    frl_buffer inbox; // messages with their prefixes; the last may be partial
    frl_arena message_memory;
    uint64_t messages_received;
    uint64_t roomy_until; // the count of messages up to which a large inbox is kept
    bool input_ended, input_end_reported;

    frl_buffer outbox;
    size_t outbox_sent;
    bool response_begun; // server: its headers have been submitted
    bool output_ended;   // nothing more may be queued
    bool output_flushed; // server: its status has gone out
    bool awaits_drain;

    bool ending; // this side has decided the status, and takes no more input
    frl_status status;
    frl_error error;
    bool status_received; // client
};

// What differs between the two ends.
typedef struct {
    bool server;
    void (*header)(frl_call *call, const char *name, const char *value, size_t value_size);
    void (*headers_ended)(frl_call *call); // may be NULL
    void (*freed)(frl_connection *connection);
} frl_side;

struct frl_connection {
    const frl_side *side;
    void *owner;
    frl_connection *next; // for the owner's use
    nghttp2_session *session;
    frl_call *calls;

    bool remote; // over TCP
    char peer[FRL_PEER_BYTES];
    frl_role role;
    frl_tls_identity *identity; // server: if the port has TLS
    frl_tls *tls;               // NULL in the clear
    bool heard, greeted;        // the peer has sent anything, and HTTP/2's first frame

    frl_socket socket;
    uv_idle_t dispatcher; // active while a dispatch is owed
    uv_timer_t timer;     // the nearest deadline
    int open_handles;

    frl_buffer output;  // gathered for the next write
    frl_buffer writing; // what the socket did not take at once; empty unless `write` is in flight
    uv_write_t write;
    bool in_nghttp2;

    bool broken;
    uint64_t close_deadline_ms; // 0 until the owner asks to close
    uint64_t expiry_ms;         // server: when it is closed for want of a token or of calls; 0 for never
    uint64_t idle_ms;           // how long it may have no call; 0 for ever
    bool holds_requests;        // server: some wait until the peer has read earlier replies
};

#define FRL_HEADER(name, value) \
    ((nghttp2_nv){(uint8_t *)(name), (uint8_t *)(value), strlen(name), strlen(value), NGHTTP2_NV_FLAG_NONE})

// connection.c. The owner attaches `socket`, then starts the connection or breaks it. It frees itself.
frl_connection *frl_connection_create(uv_loop_t *loop, const frl_side *side, void *owner, bool remote);
void frl_connection_break(frl_connection *connection);
void frl_connection_drop(frl_connection *connection);  // frees its descriptor now; not from its own handlers
void frl_connection_close(frl_connection *connection); // once what is queued has left
void frl_connection_dismiss(frl_connection *connection, const char *reason); // server: ends its calls first
void frl_connection_wake(frl_connection *connection);                        // asks for a dispatch
void frl_connection_dispatch(frl_connection *connection);
bool frl_connection_is_backlogged(const frl_connection *connection); // with replies that have not been read
size_t frl_connection_queued_bytes(const frl_connection *connection);
size_t frl_connection_inbox_bytes(const frl_connection *connection);

// stream.c
void frl_connection_start(frl_connection *connection);
void frl_connection_flush(frl_connection *connection);
void frl_connection_write_data(frl_connection *connection, const uint8_t *frame_header, const char *data,
                               size_t size);
bool frl_connection_is_flooded(frl_connection *connection); // the peer goes on asking, and does not read
void frl_connection_say_goodbye(frl_connection *connection);

// http2.c
bool frl_http2_open(frl_connection *connection);  // with HTTP/2's own small frames and windows
void frl_http2_widen(frl_connection *connection); // for a peer that is trusted
nghttp2_data_provider frl_http2_outbox_provider(void);
void frl_http2_resume(frl_call *call); // after the outbox grew or the output ended

// call.c and call_input.c
frl_call *frl_call_create(frl_connection *connection);
void frl_call_bind(frl_call *call, const frl_method *method, frl_call_handlers handlers, void *context);
void frl_call_abort(frl_call *call, frl_status status, const char *message); // resets the stream
void frl_call_consume_outbox(frl_call *call, size_t size);
void frl_call_dispatch(frl_call *call);
void frl_call_destroy(frl_call *call); // runs `closed` first
