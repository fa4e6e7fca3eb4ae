#include "proto/channel.h"

#include "proto/connection.h"
#include "proto/socket.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_TIMEOUT_DIGITS_VALUE = 99999999 }; // grpc-timeout has room for eight digits

struct frl_channel {
    uv_loop_t *loop;
    frl_connection *connection; // NULL once it has been freed
};

static void on_header(frl_call *call, const char *name, const char *value, size_t value_size) {
    if (strcmp(name, "grpc-message") == 0) {
        frl_status_decode_message(value, value_size, call->error.message, sizeof call->error.message);
    } else if (strcmp(name, "grpc-status") == 0) {
        char *end = NULL;
        unsigned long status = strtoul(value, &end, 10);
        bool known = end != value && !*end && status <= FRL_STATUS_UNAUTHENTICATED;
        call->status = known ? (frl_status)status : FRL_STATUS_UNKNOWN;
        call->status_received = true;
    }
}

static void on_connection_freed(frl_connection *connection) {
    frl_channel *channel = connection->owner;
    if (channel)
        channel->connection = NULL;
}

static const frl_side client_side = {.header = on_header, .freed = on_connection_freed};

frl_channel *frl_channel_open(uv_loop_t *loop, const frl_address *address, frl_error *error) {
    int descriptor = frl_socket_connect(address, error);
    if (descriptor < 0)
        return NULL;
    frl_channel *channel = calloc(1, sizeof *channel);
    if (!channel || !(channel->connection = frl_connection_create(loop, &client_side, channel))) {
        free(channel);
        close(descriptor);
        frl_error_set(error, FRL_NO_MEMORY, "out of memory for a connection");
        return NULL;
    }
    channel->loop = loop;
    if (uv_pipe_open(&channel->connection->socket, descriptor) == 0) {
        frl_connection_start(channel->connection);
    } else {
        close(descriptor);
        frl_connection_break(channel->connection);
    }
    return channel;
}

static void submit_request(frl_call *call, uint64_t timeout_ms) {
    char path[2 * FRL_MAX_NAME_BYTES];
    char timeout[32];
    snprintf(path, sizeof path, "/%s/%s", call->method->service->name, call->method->name);
    snprintf(timeout, sizeof timeout, "%" PRIu64 "m", timeout_ms);
    nghttp2_nv headers[] = {FRL_HEADER(":method", "POST"),
                            FRL_HEADER(":scheme", "http"),
                            FRL_HEADER(":path", path),
                            FRL_HEADER(":authority", "localhost"),
                            FRL_HEADER("te", "trailers"),
                            FRL_HEADER("content-type", "application/grpc"),
                            FRL_HEADER("user-agent", "fastrl/" FRL_VERSION),
                            FRL_HEADER("grpc-timeout", timeout)};
    size_t count = FRL_COUNT(headers) - (timeout_ms > 0 && timeout_ms <= MAX_TIMEOUT_DIGITS_VALUE ? 0 : 1);
    nghttp2_data_provider provider = frl_http2_outbox_provider();
    int32_t stream = nghttp2_submit_request(call->connection->session, NULL, headers, count, &provider, call);
    if (stream > 0)
        call->stream = stream;
    else
        frl_call_abort(call, FRL_STATUS_UNAVAILABLE, nghttp2_strerror(stream));
}

frl_call *frl_channel_call(frl_channel *channel, const frl_method *method, frl_call_handlers handlers,
                           void *context, uint64_t timeout_ms, frl_error *error) {
    if (!channel->connection || channel->connection->broken) {
        frl_error_set(error, FRL_UNAVAILABLE, "the connection to the daemon was lost");
        return NULL;
    }
    frl_call *call = frl_call_create(channel->connection);
    if (!call) {
        frl_error_set(error, FRL_NO_MEMORY, "out of memory for a call");
        return NULL;
    }
    frl_call_bind(call, method, handlers, context);
    uv_update_time(channel->loop);
    call->deadline_ms = timeout_ms ? uv_now(channel->loop) + timeout_ms : 0;
    submit_request(call, timeout_ms);
    frl_connection_wake(channel->connection);
    return call;
}

typedef struct {
    const void *reply;
    frl_arena *memory;
    frl_error *error;
    bool closed;
} pending_request;

static void keep_reply(frl_call *call, const void *message) {
    pending_request *pending = frl_call_context(call);
    pending->reply = message;
    *pending->memory = frl_call_keep_message(call);
}

static void end_request(frl_call *call, const frl_error *error) {
    pending_request *pending = frl_call_context(call);
    pending->closed = true;
    if (error) {
        *pending->error = *error;
        pending->reply = NULL;
    }
    uv_stop(call->connection->socket.loop); // or a turn that began with a timer would go on to block
}

const void *frl_channel_request(frl_channel *channel, const frl_method *method, const void *request,
                                uint64_t timeout_ms, frl_arena *memory, frl_error *error) {
    pending_request pending = {.memory = memory, .error = error};
    frl_call_handlers handlers = {.message = keep_reply, .closed = end_request};
    frl_call *call = frl_channel_call(channel, method, handlers, &pending, timeout_ms, error);
    if (!call)
        return NULL;
    frl_call_send(call, request);
    while (!pending.closed)
        uv_run(channel->loop, UV_RUN_DEFAULT);
    return pending.reply;
}

void frl_channel_close(frl_channel *channel) {
    if (channel->connection) {
        channel->connection->owner = NULL;
        frl_connection_close(channel->connection);
    }
    free(channel);
}
