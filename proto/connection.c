// The socket under a connection, and the dispatch that runs its calls' handlers.
#include "proto/connection.h"

#include "core/base/limits.h"

#include <signal.h>
#include <stdlib.h>

enum {
    INPUT_BYTES = 256 << 10,
    GATHER_BYTES = 16 << 10, // less is cheaper to copy than to write by itself
    SOCKET_BUFFER_BYTES = 4 << 20,
    FRAME_HEADER_BYTES = 9,
};

static void dispatch(frl_connection *connection);

// A peer that has hung up may have sent a status first, so reading goes on until the end of input.
static void check_write(frl_connection *connection, int result) {
    if (result < 0 && result != UV_EPIPE && result != UV_ECONNRESET)
        frl_connection_break(connection);
}

static void on_written(uv_write_t *request, int result) {
    frl_connection *connection = request->handle->data;
    frl_buffer_clear(&connection->writing);
    if (uv_is_closing((uv_handle_t *)&connection->socket))
        return;
    check_write(connection, result);
    frl_connection_flush(connection);
    dispatch(connection);
}

// Writes the gathered output and then `data`. Only what the socket does not take at once is copied.
static void write_out(frl_connection *connection, const char *data, size_t size) {
    uv_stream_t *socket = (uv_stream_t *)&connection->socket;
    uv_buf_t parts[] = {uv_buf_init(connection->output.data, connection->output.size),
                        uv_buf_init((char *)data, size)};
    int result = connection->output.failed ? UV_ENOMEM : uv_try_write(socket, parts, size ? 2 : 1);
    if (result >= 0 || result == UV_EAGAIN) {
        size_t written = (size_t)FRL_MAX(result, 0);
        for (size_t i = 0; i < FRL_COUNT(parts); i++) {
            if (written < parts[i].len)
                frl_buffer_append(&connection->writing, parts[i].base + written, parts[i].len - written);
            written -= FRL_MIN(written, parts[i].len);
        }
        uv_buf_t rest = uv_buf_init(connection->writing.data, connection->writing.size);
        result = connection->writing.failed ? UV_ENOMEM
                 : rest.len                 ? uv_write(&connection->write, socket, &rest, 1, on_written)
                                            : 0;
    }
    if (result < 0)
        frl_buffer_clear(&connection->writing);
    frl_buffer_clear(&connection->output);
    check_write(connection, result);
}

void frl_connection_write_data(frl_connection *connection, const uint8_t *frame_header, const char *data,
                               size_t size) {
    frl_buffer_append(&connection->output, frame_header, FRAME_HEADER_BYTES);
    if (connection->output.size + size < GATHER_BYTES)
        frl_buffer_append(&connection->output, data, size);
    else
        write_out(connection, data, size);
}

void frl_connection_flush(frl_connection *connection) {
    if (connection->in_nghttp2)
        return;
    connection->in_nghttp2 = true;
    while (!connection->broken && connection->writing.size == 0) {
        const uint8_t *frame = NULL;
        ssize_t size = nghttp2_session_mem_send(connection->session, &frame);
        if (size < 0)
            frl_connection_break(connection);
        if (size > 0)
            frl_buffer_append(&connection->output, frame, (size_t)size);
        if (connection->output.failed || connection->output.size >= (size > 0 ? GATHER_BYTES : 1))
            write_out(connection, NULL, 0);
        if (size <= 0)
            break;
    }
    connection->in_nghttp2 = false;
}

static void lend_input(uv_handle_t *socket, size_t suggested, uv_buf_t *buffer) {
    (void)suggested;
    *buffer = uv_buf_init(((frl_connection *)socket->data)->input, INPUT_BYTES);
}

static void on_read(uv_stream_t *socket, ssize_t size, const uv_buf_t *buffer) {
    frl_connection *connection = socket->data;
    if (size > 0 && !connection->broken) {
        connection->in_nghttp2 = true;
        size = nghttp2_session_mem_recv(connection->session, (const uint8_t *)buffer->base, (size_t)size);
        connection->in_nghttp2 = false;
    }
    if (size < 0)
        frl_connection_break(connection);
    dispatch(connection);
}

static void on_handle_closed(uv_handle_t *handle) {
    frl_connection *connection = handle->data;
    if (--connection->open_handles > 0)
        return;
    connection->side->freed(connection);
    nghttp2_session_del(connection->session);
    frl_buffer_free(&connection->output);
    frl_buffer_free(&connection->writing);
    free(connection);
}

// Ends the calls that are left, whose `closed` handlers can start no new one, then the handles.
static void tear_down(frl_connection *connection) {
    connection->broken = true;
    bool cancelled = connection->close_deadline_ms && !connection->side->server;
    while (connection->calls) {
        frl_call *call = connection->calls;
        connection->calls = call->next;
        if (cancelled)
            frl_call_abort(call, FRL_STATUS_CANCELLED, "the channel was closed");
        else
            frl_call_abort(call, FRL_STATUS_UNAVAILABLE,
                           connection->side->server ? "the connection was lost"
                                                    : "the connection to the daemon was lost");
        frl_call_destroy(call);
    }
    uv_close((uv_handle_t *)&connection->socket, on_handle_closed);
    uv_close((uv_handle_t *)&connection->dispatcher, on_handle_closed);
    uv_close((uv_handle_t *)&connection->timer, on_handle_closed);
}

static bool is_done(frl_connection *connection) {
    if (connection->broken ||
        (connection->close_deadline_ms && uv_now(connection->socket.loop) >= connection->close_deadline_ms))
        return true;
    if (connection->writing.size > 0)
        return false;
    if (!nghttp2_session_want_read(connection->session) && !nghttp2_session_want_write(connection->session))
        return true;
    for (const frl_call *call = connection->calls; call; call = call->next)
        if (frl_call_queued_bytes(call) > 0)
            return false;
    return connection->close_deadline_ms != 0;
}

static void on_timer(uv_timer_t *timer) {
    dispatch(timer->data);
}

static void arm_timer(frl_connection *connection) {
    uint64_t nearest = connection->close_deadline_ms;
    for (const frl_call *call = connection->calls; call; call = call->next)
        if (call->deadline_ms && (!nearest || call->deadline_ms < nearest))
            nearest = call->deadline_ms;
    uint64_t now = uv_now(connection->timer.loop);
    if (nearest)
        uv_timer_start(&connection->timer, on_timer, nearest > now ? nearest - now : 1, 0);
    else
        uv_timer_stop(&connection->timer);
}

static void dispatch(frl_connection *connection) {
    uv_idle_stop(&connection->dispatcher);
    for (frl_call **link = &connection->calls; *link;) {
        frl_call *call = *link;
        frl_call_dispatch(call);
        if (call->stream) {
            link = &call->next;
        } else {
            *link = call->next;
            frl_call_destroy(call);
        }
    }
    frl_connection_flush(connection);
    if (is_done(connection))
        tear_down(connection);
    else
        arm_timer(connection);
}

static void on_idle(uv_idle_t *dispatcher) {
    dispatch(dispatcher->data);
}

void frl_connection_wake(frl_connection *connection) {
    if (!uv_is_closing((uv_handle_t *)&connection->dispatcher))
        uv_idle_start(&connection->dispatcher, on_idle);
}

void frl_connection_break(frl_connection *connection) {
    connection->broken = true;
    frl_connection_wake(connection);
}

void frl_connection_close(frl_connection *connection) {
    connection->close_deadline_ms = uv_now(connection->socket.loop) + FRL_CLOSE_TIMEOUT_MS;
    frl_connection_wake(connection);
}

frl_connection *frl_connection_create(uv_loop_t *loop, const frl_side *side, void *owner) {
    signal(SIGPIPE, SIG_IGN);
    frl_connection *connection = malloc(sizeof *connection + INPUT_BYTES);
    if (!connection)
        return NULL;
    *connection = (frl_connection){.side = side, .owner = owner, .open_handles = 3};
    if (!frl_http2_open(connection)) {
        free(connection);
        return NULL;
    }
    uv_pipe_init(loop, &connection->socket, 0);
    uv_idle_init(loop, &connection->dispatcher);
    uv_timer_init(loop, &connection->timer);
    connection->socket.data = connection->dispatcher.data = connection->timer.data = connection;
    return connection;
}

void frl_connection_start(frl_connection *connection) {
    int size = SOCKET_BUFFER_BYTES; // a wish, which the kernel caps
    uv_send_buffer_size((uv_handle_t *)&connection->socket, &size);
    if (uv_read_start((uv_stream_t *)&connection->socket, lend_input, on_read) != 0)
        frl_connection_break(connection);
    frl_connection_wake(connection);
}
