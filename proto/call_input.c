// What a call receives: from the bytes in its inbox to its handlers.
#include "core/base/limits.h"
#include "proto/call_parts.h"
#include "proto/wire.h"

#include <arpa/inet.h>
#include <string.h>

static bool expects_one_message(const frl_call *call) {
    return frl_call_on_server(call) ? call->method->kind != FRL_BIDI_STREAM : call->method->kind == FRL_UNARY;
}

static bool check_prefix(frl_call *call, const char *prefix, size_t size) {
    if (prefix[0] == 1 && call->compressed)
        frl_call_end(call, frl_call_on_server(call) ? FRL_STATUS_UNIMPLEMENTED : FRL_STATUS_INTERNAL,
                     "compressed messages are not supported; turn compression off");
    else if (prefix[0] != 0)
        frl_call_end(call, FRL_STATUS_INTERNAL, "a message has a bad compression flag");
    else if (call->messages_received > 0 && expects_one_message(call))
        frl_call_end(call, FRL_STATUS_INTERNAL, "a second message came where the method has one");
    else
        return frl_call_check_size(call, size);
    return false;
}

static void deliver(frl_call *call, const char *packed, size_t size) {
    frl_error error;
    const ProtobufCMessageDescriptor *type =
        frl_call_on_server(call) ? call->types->input : call->types->output;
    const void *message = frl_wire_unpack(type, packed, size, &call->message_memory, &error);
    call->messages_received++;
    if (frl_call_on_server(call))
        call->deadline_ms = 0;
    if (!message)
        frl_call_end(call, frl_call_on_server(call) ? frl_status_from_code(error.code) : FRL_STATUS_INTERNAL,
                     error.message);
    else if (call->handlers.message)
        call->handlers.message(call, message);
    frl_arena_free(&call->message_memory);
}

static bool must_wait(const frl_call *call) {
    return frl_call_on_server(call) && !frl_call_carries_bulk(call) &&
           frl_connection_is_backlogged(call->connection);
}

// Chunks of images are large and keep coming, and fresh pages for each would cost more than its copies do.
static size_t kept_inbox_bytes(frl_call *call, size_t delivered_bytes) {
    const int small_messages_between = 64;
    if (frl_call_on_server(call) && delivered_bytes > FRL_KEPT_BUFFER_BYTES / 2)
        call->roomy_until = call->messages_received + small_messages_between;
    return call->messages_received < call->roomy_until ? FRL_WIDE_ROUND_BYTES : FRL_KEPT_BUFFER_BYTES;
}

// False if a whole one has to wait.
static bool deliver_whole_messages(frl_call *call) {
    if (call->inbox.failed)
        frl_call_end(call, FRL_STATUS_RESOURCE_EXHAUSTED, "out of memory for a message");
    size_t used = 0;
    bool held = false;
    while (!call->ending && call->inbox.size - used >= FRL_PREFIX_BYTES) {
        const char *prefix = call->inbox.data + used;
        uint32_t size = 0;
        memcpy(&size, prefix + 1, sizeof size);
        size = ntohl(size);
        if (!check_prefix(call, prefix, size) || call->inbox.size - used - FRL_PREFIX_BYTES < size ||
            (held = must_wait(call)))
            break;
        deliver(call, prefix + FRL_PREFIX_BYTES, size);
        used += FRL_PREFIX_BYTES + size;
    }
    frl_call_drop_front(call, &call->inbox, used, kept_inbox_bytes(call, used));
    call->connection->holds_requests |= held;
    return !held;
}

// A call that waits for the rest of a message, or for its turn. One message of any allowed size always fits.
static void check_inbox(frl_call *call) {
    size_t own = FRL_MIN(call->inbox.size, FRL_PREFIX_BYTES + frl_call_message_limit(call));
    if (frl_connection_inbox_bytes(call->connection) - own > FRL_MAX_WAITING_REQUEST_BYTES)
        frl_call_refuse(
            call, FRL_STATUS_RESOURCE_EXHAUSTED,
            "over %d MiB of this connection's requests are half sent, or wait behind replies that it "
            "has not read; send fewer at once",
            FRL_MAX_WAITING_REQUEST_BYTES >> 20);
}

static void report_input_end(frl_call *call) {
    call->input_end_reported = true;
    if (!frl_call_on_server(call) && !call->status_received)
        frl_call_end(call, FRL_STATUS_UNAVAILABLE,
                     "the reply had no gRPC status; check that the address is fastrld's");
    else if (call->status == FRL_STATUS_OK &&
             (call->inbox.size > 0 || (call->messages_received == 0 && expects_one_message(call))))
        frl_call_end(call, FRL_STATUS_INTERNAL, "the stream ended without a whole message");
    else if (!frl_call_on_server(call))
        frl_call_reset_stream(call); // the status ends a call, whatever this side has left to say
    else if (call->method->kind == FRL_BIDI_STREAM && call->handlers.input_ended)
        call->handlers.input_ended(call);
}

static void expire(frl_call *call) {
    if (frl_call_on_server(call)) {
        call->deadline_ms = 0;
        frl_call_refuse(call, FRL_STATUS_DEADLINE_EXCEEDED,
                        "the call sent no message within the daemon's idle time");
    } else {
        frl_call_abort(call, FRL_STATUS_DEADLINE_EXCEEDED,
                       "the daemon did not answer in time; check that it is running");
    }
}

void frl_call_dispatch(frl_call *call) {
    if (!call->method)
        return;
    bool delivered = deliver_whole_messages(call);
    if (frl_call_on_server(call) && call->inbox.size > 0)
        check_inbox(call);
    if (call->ending)
        frl_buffer_free(&call->inbox);
    if (delivered && !call->ending && call->input_ended && !call->input_end_reported)
        report_input_end(call);
    if (call->stream && call->deadline_ms && uv_now(call->connection->timer.loop) >= call->deadline_ms)
        expire(call);
    if (call->awaits_drain && frl_call_writable(call)) {
        call->awaits_drain = false;
        if (call->handlers.drained)
            call->handlers.drained(call);
    }
}
