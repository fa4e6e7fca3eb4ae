#include "proto/server.h"

#include "proto/connection.h"
#include "proto/socket.h"
#include "proto/standard_services.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    uv_pipe_t socket;
    frl_address address;
} listener;

struct frl_server {
    uv_loop_t *loop;
    const frl_route *routes;
    size_t route_count;
    void *context;
    frl_service_list services;
    listener listeners[FRL_MAX_LISTENERS];
    int listener_count;
    frl_connection *connections;
    int connection_count;
    int references; // the owner's, and one for each listener and connection
};

static const frl_route *const standard_routes[] = {&frl_health_check_route, &frl_health_watch_route,
                                                   &frl_reflection_v1_route, &frl_reflection_v1alpha_route};

// The owner's routes, then the standard ones. NULL past the end.
static const frl_route *route_at(const frl_server *server, size_t index) {
    if (index < server->route_count)
        return &server->routes[index];
    index -= server->route_count;
    return index < FRL_COUNT(standard_routes) ? standard_routes[index] : NULL;
}

static void release(frl_server *server) {
    if (--server->references == 0)
        free(server);
}

static bool has_path(const frl_method *method, const char *path) {
    size_t length = strlen(method->service->name);
    return path[0] == '/' && strncmp(path + 1, method->service->name, length) == 0 &&
           path[1 + length] == '/' && strcmp(path + 2 + length, method->name) == 0;
}

static void route(frl_call *call, const char *path) {
    frl_server *server = call->connection->owner;
    const frl_route *candidate = NULL;
    for (size_t i = 0; (candidate = route_at(server, i)); i++) {
        if (has_path(candidate->method, path)) {
            void *context = i < server->route_count ? server->context : &server->services;
            frl_call_bind(call, candidate->method, candidate->handlers, context);
            return;
        }
    }
    frl_error_set(&call->error, FRL_INTERNAL, "this daemon (version " FRL_VERSION ") has no method %s", path);
}

static void on_header(frl_call *call, const char *name, const char *value, size_t value_size) {
    (void)value_size;
    if (strcmp(name, ":method") == 0)
        call->post = strcmp(value, "POST") == 0;
    else if (strcmp(name, ":path") == 0 && !call->method && !call->ending)
        route(call, value);
}

static void on_headers_ended(frl_call *call) {
    if (!call->post || !call->grpc_content)
        frl_call_refuse(call, FRL_STATUS_INTERNAL,
                        "this server speaks gRPC: POST with content-type application/grpc");
    else if (!call->method)
        frl_call_refuse(call, FRL_STATUS_UNIMPLEMENTED, "%s", call->error.message);
}

static void on_connection_freed(frl_connection *connection) {
    frl_server *server = connection->owner;
    frl_connection **link = &server->connections;
    while (*link != connection)
        link = &(*link)->next;
    *link = connection->next;
    server->connection_count--;
    release(server);
}

static const frl_side server_side = {
    .server = true, .header = on_header, .headers_ended = on_headers_ended, .freed = on_connection_freed};

static void on_connection(uv_stream_t *socket, int result) {
    frl_server *server = socket->data;
    frl_connection *connection =
        result == 0 ? frl_connection_create(server->loop, &server_side, server) : NULL;
    if (!connection)
        return;
    connection->next = server->connections;
    server->connections = connection;
    server->connection_count++;
    server->references++;
    if (uv_accept(socket, (uv_stream_t *)&connection->socket) == 0 &&
        server->connection_count <= FRL_MAX_CONNECTIONS)
        frl_connection_start(connection);
    else
        frl_connection_break(connection);
}

static void add_service_once(frl_service_list *list, const ProtobufCServiceDescriptor *service) {
    for (size_t i = 0; i < list->count; i++)
        if (list->services[i] == service)
            return;
    assert(list->count < FRL_MAX_SERVICES);
    list->services[list->count++] = service;
}

frl_server *frl_server_create(uv_loop_t *loop, const frl_route *routes, size_t route_count, void *context,
                              frl_error *error) {
    frl_server *server = calloc(1, sizeof *server);
    if (!server) {
        frl_error_set(error, FRL_NO_MEMORY, "out of memory for the server");
        return NULL;
    }
    server->loop = loop;
    server->routes = routes;
    server->route_count = route_count;
    server->context = context;
    server->references = 1;
    for (size_t i = 0; route_at(server, i); i++)
        add_service_once(&server->services, route_at(server, i)->method->service);
    return server;
}

bool frl_server_listen(frl_server *server, const frl_address *address, frl_error *error) {
    if (server->listener_count == FRL_MAX_LISTENERS)
        return frl_fail(error, FRL_BAD_INPUT, "too many addresses; the limit is %d", FRL_MAX_LISTENERS);
    int descriptor = frl_socket_bind(address, error);
    if (descriptor < 0)
        return false;
    listener *added = &server->listeners[server->listener_count++];
    added->address = *address;
    uv_pipe_init(server->loop, &added->socket, 0);
    added->socket.data = server;
    server->references++;
    int result = uv_pipe_open(&added->socket, descriptor);
    if (result != 0)
        close(descriptor);
    else
        result = uv_listen((uv_stream_t *)&added->socket, FRL_MAX_CONNECTIONS, on_connection);
    return result == 0 ||
           frl_fail(error, FRL_IO_FAILED, "cannot listen on %s: %s", address->text, uv_strerror(result));
}

static void on_listener_closed(uv_handle_t *socket) {
    release(socket->data);
}

static void dismiss(frl_connection *connection) {
    for (frl_call *call = connection->calls; call; call = call->next) {
        if (call->method == frl_health_watch_route.method)
            frl_health_report_stopping(call);
        frl_call_refuse(call, FRL_STATUS_UNAVAILABLE, "the daemon is stopping");
    }
    nghttp2_submit_goaway(connection->session, NGHTTP2_FLAG_NONE,
                          nghttp2_session_get_last_proc_stream_id(connection->session), NGHTTP2_NO_ERROR,
                          NULL, 0);
    frl_connection_close(connection);
}

void frl_server_close(frl_server *server) {
    for (int i = 0; i < server->listener_count; i++) {
        unlink(server->listeners[i].address.path);
        uv_close((uv_handle_t *)&server->listeners[i].socket, on_listener_closed);
    }
    for (frl_connection *connection = server->connections; connection; connection = connection->next)
        dismiss(connection);
    release(server);
}
