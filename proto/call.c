// A call's life, and what it sends.
#include "core/base/limits.h"
#include "proto/call_parts.h"
#include "proto/wire.h"

#include <arpa/inet.h>
#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

bool frl_call_on_server(const frl_call *call) {
    return call->connection->side->server;
}

size_t frl_call_message_limit(const frl_call *call) {
    return call->method->max_message_bytes ? call->method->max_message_bytes : FRL_MAX_MESSAGE_BYTES;
}

static bool can_send(const frl_call *call) {
    return call->stream && !call->output_ended && !call->connection->broken;
}

// An actor's stream. Its messages are no requests, so that taking them adds nothing to what is queued.
bool frl_call_carries_bulk(const frl_call *call) {
    return frl_call_message_limit(call) > FRL_MAX_MESSAGE_BYTES;
}

// Only a bulk call keeps room for its next message, so that the sizes of the others say what they hold.
void frl_call_drop_front(const frl_call *call, frl_buffer *buffer, size_t size, size_t kept_bytes) {
    if (size == 0)
        return;
    size_t rest_size = buffer->size - size;
    if (frl_call_carries_bulk(call) && buffer->capacity <= FRL_MAX(kept_bytes, 4 * rest_size)) {
        memmove(buffer->data, buffer->data + size, rest_size);
        buffer->size = rest_size;
        return;
    }
    frl_buffer rest = {.failed = buffer->failed};
    if (rest_size > 0)
        frl_buffer_append(&rest, buffer->data + size, rest_size);
    frl_buffer_free(buffer);
    *buffer = rest;
}

frl_call *frl_call_create(frl_connection *connection) {
    frl_call *call = calloc(1, sizeof *call);
    if (!call)
        return NULL;
    call->connection = connection;
    frl_call **link = &connection->calls; // at the end, which a dispatch in progress has yet to reach
    while (*link)
        link = &(*link)->next;
    *link = call;
    return call;
}

void frl_call_bind(frl_call *call, const frl_method *method, frl_call_handlers handlers, void *context) {
    if (call->connection->idle_ms) // a call that never says anything must not keep its connection for ever
        call->deadline_ms = uv_now(call->connection->timer.loop) + call->connection->idle_ms;
    call->method = method;
    call->types = protobuf_c_service_descriptor_get_method_by_name(method->service, method->name);
    assert(call->types && "the service has no method of that name");
    call->handlers = handlers;
    call->context = context;
}

void frl_call_destroy(frl_call *call) {
    call->error.code = frl_status_to_code(call->status);
    if (call->status != FRL_STATUS_OK && !call->error.message[0])
        frl_error_set(&call->error, call->error.code, "the call ended with gRPC status %d",
                      (int)call->status);
    if (call->handlers.closed)
        call->handlers.closed(call, call->status == FRL_STATUS_OK ? NULL : &call->error);
    frl_buffer_free(&call->inbox);
    frl_buffer_free(&call->outbox);
    free(call);
}

void *frl_call_context(const frl_call *call) {
    return call->context;
}

void *frl_call_data(const frl_call *call) {
    return call->data;
}

void frl_call_set_data(frl_call *call, void *data) {
    call->data = data;
}

bool frl_call_is_remote(const frl_call *call) {
    return call->connection->remote;
}

const char *frl_call_peer(const frl_call *call) {
    return call->connection->peer;
}

frl_status frl_call_status(const frl_call *call) {
    return call->status;
}

frl_arena frl_call_keep_message(frl_call *call) {
    frl_arena memory = call->message_memory;
    call->message_memory = (frl_arena){0};
    return memory;
}

// Ending.

static void set_outcome(frl_call *call, frl_status status, const char *message) {
    call->ending = call->output_ended = true;
    call->status = status;
    snprintf(call->error.message, sizeof call->error.message, "%s", message);
}

// Parts the call from its stream, so that it can close even if the peer reads nothing.
void frl_call_reset_stream(frl_call *call) {
    if (call->stream) {
        nghttp2_session *session = call->connection->session;
        nghttp2_session_set_stream_user_data(session, call->stream, NULL);
        nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, call->stream, NGHTTP2_CANCEL);
        call->stream = 0;
    }
    frl_connection_wake(call->connection);
}

void frl_call_abort(frl_call *call, frl_status status, const char *message) {
    // An earlier failure says more than this one, and a status that has gone out stands.
    if (!(call->ending && call->status != FRL_STATUS_OK) && !call->output_flushed)
        set_outcome(call, status, message);
    frl_call_reset_stream(call);
}

void frl_call_cancel(frl_call *call) {
    if (call->stream)
        frl_call_abort(call, FRL_STATUS_CANCELLED, "the call was cancelled");
}

// A server tells its client the status. A client has no way to.
void frl_call_end(frl_call *call, frl_status status, const char *message) {
    if (!frl_call_on_server(call)) {
        frl_call_abort(call, status, message);
    } else if (can_send(call)) {
        set_outcome(call, status, message);
        frl_http2_resume(call);
        frl_connection_flush(call->connection);
    }
}

void frl_call_finish(frl_call *call, const frl_error *error) {
    frl_call_end(call, error ? frl_status_from_code(error->code) : FRL_STATUS_OK,
                 error ? error->message : "");
}

void frl_call_refuse(frl_call *call, frl_status status, const char *format, ...) {
    char message[sizeof call->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    frl_call_end(call, status, message);
}

void frl_call_end_output(frl_call *call) {
    assert(!frl_call_on_server(call));
    if (!can_send(call))
        return;
    call->output_ended = true;
    frl_http2_resume(call);
    frl_connection_flush(call->connection);
}

bool frl_call_check_size(frl_call *call, size_t size) {
    if (size <= frl_call_message_limit(call))
        return true;
    frl_call_refuse(call, FRL_STATUS_RESOURCE_EXHAUSTED,
                    "a message of %zu bytes is past the limit of %zu for %s", size,
                    frl_call_message_limit(call), call->method->name);
    return false;
}

// Sending.

size_t frl_call_queued_bytes(const frl_call *call) {
    return call->outbox.size - call->outbox_sent;
}

bool frl_call_writable(const frl_call *call) {
    return can_send(call) && frl_call_queued_bytes(call) <= FRL_WRITABLE_QUEUED_BYTES;
}

void frl_call_consume_outbox(frl_call *call, size_t size) {
    call->outbox_sent += size;
    if (frl_call_queued_bytes(call) > 0)
        return;
    frl_call_drop_front(call, &call->outbox, call->outbox_sent, FRL_KEPT_BUFFER_BYTES);
    call->outbox_sent = 0;
}

static bool enqueue(frl_call *call, const ProtobufCMessage *message) {
    assert(message->descriptor == (frl_call_on_server(call) ? call->types->output : call->types->input));
    size_t size = protobuf_c_message_get_packed_size(message);
    if (!can_send(call) || !frl_call_check_size(call, size))
        return false;
    if (frl_connection_queued_bytes(call->connection) > FRL_MAX_QUEUED_BYTES) {
        frl_call_abort(call, FRL_STATUS_RESOURCE_EXHAUSTED, "the other side has stopped reading");
        return false;
    }
    if (call->outbox_sent >= frl_call_queued_bytes(call)) {
        frl_call_drop_front(call, &call->outbox, call->outbox_sent, FRL_KEPT_BUFFER_BYTES);
        call->outbox_sent = 0;
    }
    uint8_t prefix[FRL_PREFIX_BYTES] = {0};
    memcpy(prefix + 1, &(uint32_t){htonl((uint32_t)size)}, sizeof(uint32_t));
    frl_buffer_append(&call->outbox, prefix, sizeof prefix);
    frl_wire_pack(message, &call->outbox);
    if (call->outbox.failed)
        frl_call_abort(call, FRL_STATUS_RESOURCE_EXHAUSTED, "out of memory for a message");
    return !call->outbox.failed;
}

bool frl_call_send(frl_call *call, const void *message) {
    if (!enqueue(call, message))
        return false;
    if (!frl_call_on_server(call) && call->method->kind != FRL_BIDI_STREAM)
        call->output_ended = true;
    frl_http2_resume(call);
    frl_connection_flush(call->connection);
    call->awaits_drain |= !frl_call_writable(call);
    return true;
}

void frl_call_reply(frl_call *call, const void *message) {
    if (enqueue(call, message))
        frl_call_finish(call, NULL);
}
