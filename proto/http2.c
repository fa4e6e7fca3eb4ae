// How calls map to HTTP/2 frames: nghttp2's session and its callbacks.
#include "core/base/limits.h"
#include "proto/connection.h"

#include <stdio.h>
#include <string.h>

enum {
    WINDOW_BYTES = 1 << 30, // input is consumed as it comes, so the socket is the only brake that is needed
    FRAME_BYTES = 1 << 20,
};

// NULL for a stream whose call has been aborted.
static frl_call *call_of(nghttp2_session *session, int32_t stream) {
    return nghttp2_session_get_stream_user_data(session, stream);
}

// Sends the status: as trailers, or with the headers when no message came before it.
static void submit_status(frl_call *call) {
    char status[16];
    snprintf(status, sizeof status, "%d", (int)call->status);
    frl_buffer message = {0};
    frl_status_encode_message(call->error.message, &message);
    const char *text = message.data ? message.data : "";
    nghttp2_nv headers[] = {FRL_HEADER(":status", call->grpc_content ? "200" : "415"),
                            FRL_HEADER("content-type", "application/grpc"),
                            FRL_HEADER("grpc-accept-encoding", "identity"), FRL_HEADER("grpc-status", status),
                            FRL_HEADER("grpc-message", text)};
    size_t count = FRL_COUNT(headers) - (*text ? 0 : 1);
    nghttp2_session *session = call->connection->session;
    int result = call->response_begun ? nghttp2_submit_trailer(session, call->stream, headers + 3, count - 3)
                                      : nghttp2_submit_response(session, call->stream, headers, count, NULL);
    if (result != 0)
        frl_connection_break(call->connection);
    frl_buffer_free(&message);
}

void frl_http2_resume(frl_call *call) {
    nghttp2_session *session = call->connection->session;
    if (!call->connection->side->server || call->response_begun) {
        nghttp2_session_resume_data(session, call->stream);
    } else if (call->outbox.size == 0) {
        submit_status(call);
    } else {
        nghttp2_nv headers[] = {FRL_HEADER(":status", "200"), FRL_HEADER("content-type", "application/grpc"),
                                FRL_HEADER("grpc-accept-encoding", "identity")};
        nghttp2_data_provider provider = frl_http2_outbox_provider();
        call->response_begun = true;
        if (nghttp2_submit_response(session, call->stream, headers, FRL_COUNT(headers), &provider) != 0)
            frl_connection_break(call->connection);
    }
}

// Says how much of the outbox the next frame holds; send_data then writes it from where it is.
static ssize_t measure_data(nghttp2_session *session, int32_t stream, uint8_t *frame, size_t capacity,
                            uint32_t *flags, nghttp2_data_source *source, void *connection) {
    (void)frame, (void)source, (void)connection;
    frl_call *call = call_of(session, stream);
    size_t queued = call ? frl_call_queued_bytes(call) : 0;
    if (!call || (queued == 0 && !call->output_ended))
        return NGHTTP2_ERR_DEFERRED;
    if (queued > 0)
        *flags |= NGHTTP2_DATA_FLAG_NO_COPY;
    if (queued <= capacity && call->output_ended) {
        *flags |= NGHTTP2_DATA_FLAG_EOF;
        if (call->connection->side->server) {
            *flags |= NGHTTP2_DATA_FLAG_NO_END_STREAM;
            submit_status(call);
        }
    }
    return (ssize_t)FRL_MIN(queued, capacity);
}

nghttp2_data_provider frl_http2_outbox_provider(void) {
    return (nghttp2_data_provider){.read_callback = measure_data};
}

static int send_data(nghttp2_session *session, nghttp2_frame *frame, const uint8_t *frame_header, size_t size,
                     nghttp2_data_source *source, void *context) {
    (void)source;
    frl_connection *connection = context;
    frl_call *call = call_of(session, frame->hd.stream_id);
    if (!call)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    frl_connection_write_data(connection, frame_header, call->outbox.data + call->outbox_sent, size);
    frl_call_consume_outbox(call, size);
    if (connection->holds_requests || (call->awaits_drain && frl_call_writable(call)))
        frl_connection_wake(connection);
    return connection->writing.size > 0 || connection->broken ? NGHTTP2_ERR_PAUSE : 0;
}

// nghttp2 lowers this to what the peer allows.
static ssize_t choose_frame_size(nghttp2_session *session, uint8_t type, int32_t stream,
                                 int32_t connection_window, int32_t stream_window, uint32_t max_frame_bytes,
                                 void *connection) {
    (void)session, (void)type, (void)stream, (void)connection_window, (void)stream_window, (void)connection;
    return FRL_MIN(max_frame_bytes, FRAME_BYTES);
}

static int on_frame_sent(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    const frl_connection *connection = context;
    frl_call *call = call_of(session, frame->hd.stream_id);
    if (call && connection->side->server && frame->hd.type == NGHTTP2_HEADERS &&
        frame->hd.flags & NGHTTP2_FLAG_END_STREAM) {
        call->output_flushed = true;
        if (!call->input_ended) // the status ends a call, whatever the client has left to say
            nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, call->stream, NGHTTP2_NO_ERROR);
    }
    return 0;
}

static int on_headers_begun(nghttp2_session *session, const nghttp2_frame *frame, void *connection) {
    if (frame->hd.type != NGHTTP2_HEADERS || frame->headers.cat != NGHTTP2_HCAT_REQUEST)
        return 0;
    frl_call *call = frl_call_create(connection);
    if (!call)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    call->stream = frame->hd.stream_id;
    return nghttp2_session_set_stream_user_data(session, call->stream, call);
}

static int on_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name_bytes,
                     size_t name_size, const uint8_t *value_bytes, size_t value_size, uint8_t flags,
                     void *connection) {
    (void)flags, (void)connection;
    const char *name = (const char *)name_bytes; // nghttp2 terminates both
    const char *value = (const char *)value_bytes;
    frl_call *call = call_of(session, frame->hd.stream_id);
    if (!call)
        return 0;
    call->header_bytes += name_size + value_size + 32; // as HTTP/2 counts them
    if (call->header_bytes > FRL_MAX_HEADER_BYTES)
        return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    if (strcmp(name, "content-type") == 0)
        call->grpc_content = strcmp(value, "application/grpc") == 0 ||
                             strcmp(value, "application/grpc+proto") == 0 ||
                             strncmp(value, "application/grpc;", strlen("application/grpc;")) == 0;
    else if (strcmp(name, "grpc-encoding") == 0)
        call->compressed = strcmp(value, "identity") != 0;
    else
        call->connection->side->header(call, name, value, value_size);
    return 0;
}

static int on_data(nghttp2_session *session, uint8_t flags, int32_t stream, const uint8_t *data, size_t size,
                   void *connection) {
    (void)flags, (void)connection;
    frl_call *call = call_of(session, stream);
    if (call && !call->ending && call->grpc_content)
        frl_buffer_append(&call->inbox, data, size);
    return 0;
}

static int on_frame_received(nghttp2_session *session, const nghttp2_frame *frame, void *context) {
    frl_connection *connection = context;
    const frl_side *side = connection->side;
    connection->greeted = true;
    frl_call *call = call_of(session, frame->hd.stream_id);
    if (!call || (frame->hd.type != NGHTTP2_HEADERS && frame->hd.type != NGHTTP2_DATA))
        return 0;
    if (frame->hd.flags & NGHTTP2_FLAG_END_STREAM)
        call->input_ended = true;
    if (side->headers_ended && frame->hd.type == NGHTTP2_HEADERS)
        side->headers_ended(call);
    return 0;
}

static int on_stream_closed(nghttp2_session *session, int32_t stream, uint32_t reason, void *context) {
    frl_connection *connection = context;
    frl_call *call = call_of(session, stream);
    if (!call)
        return 0;
    nghttp2_session_set_stream_user_data(session, stream, NULL);
    call->stream = 0;
    if (call->output_flushed || (call->status_received && call->input_ended))
        frl_connection_wake(connection);
    else if (connection->side->server || reason == NGHTTP2_CANCEL)
        frl_call_abort(call, FRL_STATUS_CANCELLED, "the other side cancelled the call");
    else if (reason == NGHTTP2_REFUSED_STREAM)
        frl_call_abort(call, FRL_STATUS_UNAVAILABLE, "the daemon is stopping and takes no more calls");
    else
        frl_call_abort(call, FRL_STATUS_UNAVAILABLE,
                       "the reply had no gRPC status; check that the address is fastrld's");
    return 0;
}

static bool create_session(frl_connection *connection) {
    nghttp2_session_callbacks *callbacks = NULL;
    nghttp2_option *option = NULL;
    bool created = nghttp2_session_callbacks_new(&callbacks) == 0 && nghttp2_option_new(&option) == 0;
    if (created) {
        nghttp2_session_callbacks_set_send_data_callback(callbacks, send_data);
        nghttp2_session_callbacks_set_data_source_read_length_callback(callbacks, choose_frame_size);
        nghttp2_session_callbacks_set_on_frame_send_callback(callbacks, on_frame_sent);
        nghttp2_session_callbacks_set_on_begin_headers_callback(callbacks, on_headers_begun);
        nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
        nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
        nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame_received);
        nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_stream_closed);
        // Some gRPC clients put a socket's path in :authority, which HTTP's own rules would refuse.
        nghttp2_option_set_no_http_messaging(option, 1);
        nghttp2_option_set_no_closed_streams(option, 1);
        created = (connection->side->server ? nghttp2_session_server_new2 : nghttp2_session_client_new2)(
                      &connection->session, callbacks, connection, option) == 0;
    }
    nghttp2_option_del(option);
    nghttp2_session_callbacks_del(callbacks);
    return created;
}

bool frl_http2_open(frl_connection *connection) {
    if (!create_session(connection))
        return false;
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_ENABLE_PUSH, 0},
        {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, FRL_MAX_CALLS_PER_CONNECTION},
        {NGHTTP2_SETTINGS_MAX_HEADER_LIST_SIZE, FRL_MAX_HEADER_BYTES},
    };
    if (nghttp2_submit_settings(connection->session, NGHTTP2_FLAG_NONE, settings, FRL_COUNT(settings)) == 0)
        return true;
    nghttp2_session_del(connection->session);
    return false;
}

void frl_http2_widen(frl_connection *connection) {
    const nghttp2_settings_entry settings[] = {
        {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES},
        {NGHTTP2_SETTINGS_MAX_FRAME_SIZE, FRAME_BYTES},
    };
    if (nghttp2_submit_settings(connection->session, NGHTTP2_FLAG_NONE, settings, FRL_COUNT(settings)) != 0 ||
        nghttp2_session_set_local_window_size(connection->session, NGHTTP2_FLAG_NONE, 0, WINDOW_BYTES) != 0)
        frl_connection_break(connection);
}
