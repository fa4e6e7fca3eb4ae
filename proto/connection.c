// A connection's life, and the dispatch that runs its calls' handlers.
#include "proto/connection.h"

#include <stdlib.h>
#include <string.h>

static void on_handle_closed(uv_handle_t *handle) {
    frl_connection *connection = handle->data;
    if (--connection->open_handles > 0)
        return;
    connection->side->freed(connection);
    nghttp2_session_del(connection->session);
    frl_tls_free(connection->tls);
    frl_buffer_free(&connection->output);
    frl_buffer_free(&connection->writing);
    free(connection);
}

static const char *describe_loss(const frl_connection *connection) {
    if (connection->side->server)
        return "the connection was lost";
    return connection->heard && !connection->greeted
               ? "what answers at that address does not speak gRPC; check that it is fastrld's"
               : "the connection to the daemon was lost";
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
            frl_call_abort(call, FRL_STATUS_UNAVAILABLE, describe_loss(connection));
        frl_call_destroy(call);
    }
    frl_connection_say_goodbye(connection);
    uv_close(&connection->socket.handle, on_handle_closed);
    uv_close((uv_handle_t *)&connection->dispatcher, on_handle_closed);
    uv_close((uv_handle_t *)&connection->timer, on_handle_closed);
}

static bool has_passed(const frl_connection *connection, uint64_t deadline_ms) {
    return deadline_ms && uv_now(connection->timer.loop) >= deadline_ms;
}

static bool is_done(frl_connection *connection) {
    if (connection->broken || has_passed(connection, connection->close_deadline_ms) ||
        frl_connection_is_flooded(connection))
        return true;
    if (connection->writing.size > 0)
        return false;
    if (!nghttp2_session_want_read(connection->session) && !nghttp2_session_want_write(connection->session))
        return true;
    return connection->close_deadline_ms && frl_connection_queued_bytes(connection) == 0;
}

size_t frl_connection_queued_bytes(const frl_connection *connection) {
    size_t bytes = 0;
    for (const frl_call *call = connection->calls; call; call = call->next)
        bytes += frl_call_queued_bytes(call);
    return bytes;
}

// A reply takes all its memory until its last byte has gone.
bool frl_connection_is_backlogged(const frl_connection *connection) {
    size_t bytes = 0;
    for (const frl_call *call = connection->calls; call; call = call->next)
        bytes += frl_call_queued_bytes(call) > 0 ? call->outbox.size : 0;
    return bytes > FRL_MAX_UNREAD_REPLY_BYTES;
}

size_t frl_connection_inbox_bytes(const frl_connection *connection) {
    size_t bytes = 0;
    for (const frl_call *call = connection->calls; call; call = call->next)
        bytes += call->inbox.size;
    return bytes;
}

static void on_timer(uv_timer_t *timer) {
    frl_connection *connection = timer->data;
    if (has_passed(connection, connection->expiry_ms))
        frl_connection_dismiss(connection, connection->role == FRL_STRANGER
                                               ? "a connection without a token is closed after a few seconds"
                                               : "the connection was idle for too long");
    frl_connection_dispatch(connection);
}

static uint64_t sooner(uint64_t a_ms, uint64_t b_ms) {
    return a_ms && (!b_ms || a_ms < b_ms) ? a_ms : b_ms;
}

static void arm_timer(frl_connection *connection) {
    uint64_t now = uv_now(connection->timer.loop);
    if (connection->idle_ms && !connection->calls && !connection->expiry_ms)
        connection->expiry_ms = now + connection->idle_ms;
    uint64_t nearest = sooner(connection->close_deadline_ms, connection->expiry_ms);
    for (const frl_call *call = connection->calls; call; call = call->next)
        nearest = sooner(nearest, call->deadline_ms);
    if (nearest)
        uv_timer_start(&connection->timer, on_timer, nearest > now ? nearest - now : 1, 0);
    else
        uv_timer_stop(&connection->timer);
}

void frl_connection_dispatch(frl_connection *connection) {
    uv_idle_stop(&connection->dispatcher);
    connection->holds_requests = false;
    if (connection->idle_ms && connection->calls)
        connection->expiry_ms = 0;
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
    if (is_done(connection)) {
        tear_down(connection);
        return;
    }
    arm_timer(connection);
    if (connection->holds_requests && !frl_connection_is_backlogged(connection))
        frl_connection_wake(connection);
}

static void on_idle(uv_idle_t *dispatcher) {
    frl_connection_dispatch(dispatcher->data);
}

void frl_connection_wake(frl_connection *connection) {
    if (!uv_is_closing((uv_handle_t *)&connection->dispatcher))
        uv_idle_start(&connection->dispatcher, on_idle);
}

void frl_connection_break(frl_connection *connection) {
    connection->broken = true;
    frl_connection_wake(connection);
}

void frl_connection_drop(frl_connection *connection) {
    tear_down(connection);
}

void frl_connection_close(frl_connection *connection) {
    connection->close_deadline_ms = uv_now(connection->timer.loop) + FRL_CLOSE_TIMEOUT_MS;
    connection->expiry_ms = connection->idle_ms = 0;
    frl_connection_wake(connection);
}

void frl_connection_dismiss(frl_connection *connection, const char *reason) {
    for (frl_call *call = connection->calls; call; call = call->next)
        frl_call_refuse(call, FRL_STATUS_UNAVAILABLE, "%s", reason);
    nghttp2_submit_goaway(connection->session, NGHTTP2_FLAG_NONE,
                          nghttp2_session_get_last_proc_stream_id(connection->session), NGHTTP2_NO_ERROR,
                          (const uint8_t *)reason, strlen(reason));
    frl_connection_close(connection);
}

frl_connection *frl_connection_create(uv_loop_t *loop, const frl_side *side, void *owner, bool remote) {
    frl_connection *connection = malloc(sizeof *connection);
    if (!connection)
        return NULL;
    *connection =
        (frl_connection){.side = side, .owner = owner, .remote = remote, .peer = "local", .open_handles = 3};
    if (!frl_http2_open(connection)) {
        free(connection);
        return NULL;
    }
    frl_socket_init(loop, &connection->socket, remote, connection);
    uv_idle_init(loop, &connection->dispatcher);
    uv_timer_init(loop, &connection->timer);
    connection->dispatcher.data = connection->timer.data = connection;
    return connection;
}
