// A call's messages and its ending.
#include "core/base/limits.h"
#include "proto/connection.h"
#include "proto/wire.h"

#include <arpa/inet.h>
#include <assert.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PREFIX_BYTES = 5,            // before each message: whether it is compressed, then its big-endian size
    KEPT_BUFFER_BYTES = 8 << 20, // a buffer that grew past this is given back when it empties
};

static bool on_server(const frl_call *call) {
    return call->connection->side->server;
}

static size_t message_limit(const frl_call *call) {
    return call->method->max_message_bytes ? call->method->max_message_bytes : FRL_MAX_MESSAGE_BYTES;
}

static bool can_send(const frl_call *call) {
    return call->stream && !call->output_ended && !call->connection->broken;
}

// An actor's stream. Its messages are no requests, so that taking them adds nothing to what is queued.
static bool carries_bulk(const frl_call *call) {
    return message_limit(call) > FRL_MAX_MESSAGE_BYTES;
}

// Only a bulk call keeps room for its next message, so that the sizes of the others say what they hold.
static void drop_front(const frl_call *call, frl_buffer *buffer, size_t size) {
    if (size == 0)
        return;
    size_t rest_size = buffer->size - size;
    if (carries_bulk(call) && buffer->capacity <= FRL_MAX((size_t)KEPT_BUFFER_BYTES, 4 * rest_size)) {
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
static void reset_stream(frl_call *call) {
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
    reset_stream(call);
}

void frl_call_cancel(frl_call *call) {
    if (call->stream)
        frl_call_abort(call, FRL_STATUS_CANCELLED, "the call was cancelled");
}

// A server tells its client the status. A client has no way to.
static void end(frl_call *call, frl_status status, const char *message) {
    if (!on_server(call)) {
        frl_call_abort(call, status, message);
    } else if (can_send(call)) {
        set_outcome(call, status, message);
        frl_http2_resume(call);
        frl_connection_flush(call->connection);
    }
}

void frl_call_finish(frl_call *call, const frl_error *error) {
    end(call, error ? frl_status_from_code(error->code) : FRL_STATUS_OK, error ? error->message : "");
}

void frl_call_refuse(frl_call *call, frl_status status, const char *format, ...) {
    char message[sizeof call->error.message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    end(call, status, message);
}

void frl_call_end_output(frl_call *call) {
    assert(!on_server(call));
    if (!can_send(call))
        return;
    call->output_ended = true;
    frl_http2_resume(call);
    frl_connection_flush(call->connection);
}

static bool check_size(frl_call *call, size_t size) {
    if (size <= message_limit(call))
        return true;
    frl_call_refuse(call, FRL_STATUS_RESOURCE_EXHAUSTED,
                    "a message of %zu bytes is past the limit of %zu for %s", size, message_limit(call),
                    call->method->name);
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
    drop_front(call, &call->outbox, call->outbox_sent);
    call->outbox_sent = 0;
}

static bool enqueue(frl_call *call, const ProtobufCMessage *message) {
    assert(message->descriptor == (on_server(call) ? call->types->output : call->types->input));
    size_t size = protobuf_c_message_get_packed_size(message);
    if (!can_send(call) || !check_size(call, size))
        return false;
    if (frl_connection_queued_bytes(call->connection) > FRL_MAX_QUEUED_BYTES) {
        frl_call_abort(call, FRL_STATUS_RESOURCE_EXHAUSTED, "the other side has stopped reading");
        return false;
    }
    if (call->outbox_sent >= frl_call_queued_bytes(call)) {
        drop_front(call, &call->outbox, call->outbox_sent);
        call->outbox_sent = 0;
    }
    uint8_t prefix[PREFIX_BYTES] = {0};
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
    if (!on_server(call) && call->method->kind != FRL_BIDI_STREAM)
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

// Receiving.

static bool expects_one_message(const frl_call *call) {
    return on_server(call) ? call->method->kind != FRL_BIDI_STREAM : call->method->kind == FRL_UNARY;
}

static bool check_prefix(frl_call *call, const char *prefix, size_t size) {
    if (prefix[0] == 1 && call->compressed)
        end(call, on_server(call) ? FRL_STATUS_UNIMPLEMENTED : FRL_STATUS_INTERNAL,
            "compressed messages are not supported; turn compression off");
    else if (prefix[0] != 0)
        end(call, FRL_STATUS_INTERNAL, "a message has a bad compression flag");
    else if (call->messages_received > 0 && expects_one_message(call))
        end(call, FRL_STATUS_INTERNAL, "a second message came where the method has one");
    else
        return check_size(call, size);
    return false;
}

static void deliver(frl_call *call, const char *packed, size_t size) {
    frl_error error;
    const ProtobufCMessageDescriptor *type = on_server(call) ? call->types->input : call->types->output;
    const void *message = frl_wire_unpack(type, packed, size, &call->message_memory, &error);
    call->messages_received++;
    if (!message)
        end(call, on_server(call) ? frl_status_from_code(error.code) : FRL_STATUS_INTERNAL, error.message);
    else if (call->handlers.message)
        call->handlers.message(call, message);
    frl_arena_free(&call->message_memory);
}

static bool must_wait(const frl_call *call) {
    return on_server(call) && !carries_bulk(call) && frl_connection_is_backlogged(call->connection);
}

// False if a whole one has to wait.
static bool deliver_whole_messages(frl_call *call) {
    if (call->inbox.failed)
        end(call, FRL_STATUS_RESOURCE_EXHAUSTED, "out of memory for a message");
    size_t used = 0;
    bool held = false;
    while (!call->ending && call->inbox.size - used >= PREFIX_BYTES) {
        const char *prefix = call->inbox.data + used;
        uint32_t size = 0;
        memcpy(&size, prefix + 1, sizeof size);
        size = ntohl(size);
        if (!check_prefix(call, prefix, size) || call->inbox.size - used - PREFIX_BYTES < size ||
            (held = must_wait(call)))
            break;
        deliver(call, prefix + PREFIX_BYTES, size);
        used += PREFIX_BYTES + size;
    }
    drop_front(call, &call->inbox, used);
    call->connection->holds_requests |= held;
    return !held;
}

// A call that waits for the rest of a message, or for its turn. One message of any allowed size always fits.
static void check_inbox(frl_call *call) {
    size_t own = FRL_MIN(call->inbox.size, PREFIX_BYTES + message_limit(call));
    if (frl_connection_inbox_bytes(call->connection) - own > FRL_MAX_WAITING_REQUEST_BYTES)
        frl_call_refuse(
            call, FRL_STATUS_RESOURCE_EXHAUSTED,
            "over %d MiB of this connection's requests are half sent, or wait behind replies that it "
            "has not read; send fewer at once",
            FRL_MAX_WAITING_REQUEST_BYTES >> 20);
}

static void report_input_end(frl_call *call) {
    call->input_end_reported = true;
    if (!on_server(call) && !call->status_received)
        end(call, FRL_STATUS_UNAVAILABLE,
            "the reply had no gRPC status; check that the address is fastrld's");
    else if (call->status == FRL_STATUS_OK &&
             (call->inbox.size > 0 || (call->messages_received == 0 && expects_one_message(call))))
        end(call, FRL_STATUS_INTERNAL, "the stream ended without a whole message");
    else if (!on_server(call))
        reset_stream(call); // the status ends a call, whatever this side has left to say
    else if (call->method->kind == FRL_BIDI_STREAM && call->handlers.input_ended)
        call->handlers.input_ended(call);
}

void frl_call_dispatch(frl_call *call) {
    if (!call->method)
        return;
    bool delivered = deliver_whole_messages(call);
    if (on_server(call) && call->inbox.size > 0)
        check_inbox(call);
    if (call->ending)
        frl_buffer_free(&call->inbox);
    if (delivered && !call->ending && call->input_ended && !call->input_end_reported)
        report_input_end(call);
    if (call->stream && call->deadline_ms && uv_now(call->connection->timer.loop) >= call->deadline_ms)
        frl_call_abort(call, FRL_STATUS_DEADLINE_EXCEEDED,
                       "the daemon did not answer in time; check that it is running");
    if (call->awaits_drain && frl_call_writable(call)) {
        call->awaits_drain = false;
        if (call->handlers.drained)
            call->handlers.drained(call);
    }
}
