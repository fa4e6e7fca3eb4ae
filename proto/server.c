#include "proto/server.h"

#include "proto/gate.h"
#include "proto/standard_services.h"

#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    frl_socket sockets[FRL_MAX_HOST_ADDRESSES];
    int socket_count;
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
    frl_gate gate;
    int references; // the owner's, and one for each listening socket and connection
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

static void find_route(frl_call *call, const char *path) {
    const frl_server *server = call->connection->owner;
    for (size_t i = 0; route_at(server, i) && !call->route; i++)
        if (has_path(route_at(server, i)->method, path))
            call->route = i + 1;
    if (!call->route)
        frl_error_set(&call->error, FRL_INTERNAL, "this daemon (version " FRL_VERSION ") has no method %s",
                      path);
}

static void on_header(frl_call *call, const char *name, const char *value, size_t value_size) {
    const frl_server *server = call->connection->owner;
    if (call->method || call->ending) // trailers
        return;
    if (strcmp(name, ":method") == 0) {
        call->post = strcmp(value, "POST") == 0;
    } else if (strcmp(name, ":path") == 0 && !call->route) {
        find_route(call, value);
    } else if (strcmp(name, "authorization") == 0) {
        // Two in one call would be two guesses.
        call->role = call->token_offered ? FRL_STRANGER : frl_gate_identify(&server->gate, value, value_size);
        call->token_offered = true;
    }
}

// No handler hears of a call that is refused here, and none of its body is kept.
static void on_headers_ended(frl_call *call) {
    frl_server *server = call->connection->owner;
    if (call->method || call->ending)
        return;
    const frl_route *route = call->route ? route_at(server, call->route - 1) : NULL;
    if (!call->post || !call->grpc_content)
        frl_call_refuse(call, FRL_STATUS_INTERNAL,
                        "this server speaks gRPC: POST with content-type application/grpc");
    else if (!frl_gate_admit(&server->gate, call, route ? route->method : NULL))
        return;
    else if (!route)
        frl_call_refuse(call, FRL_STATUS_UNIMPLEMENTED, "%s", call->error.message);
    else
        frl_call_bind(call, route->method, route->handlers,
                      call->route <= server->route_count ? server->context : &server->services);
}

static void on_connection_freed(frl_connection *connection) {
    frl_server *server = connection->owner;
    frl_gate_leave(&server->gate, connection);
    release(server);
}

static const frl_side server_side = {
    .server = true, .header = on_header, .headers_ended = on_headers_ended, .freed = on_connection_freed};

static void on_connection(uv_stream_t *socket, int result) {
    frl_server *server = socket->data;
    frl_connection *connection =
        result == 0 ? frl_connection_create(server->loop, &server_side, server, socket->type == UV_TCP)
                    : NULL;
    if (!connection)
        return;
    server->references++;
    uv_os_fd_t descriptor = -1;
    bool accepted = uv_accept(socket, &connection->socket.stream) == 0 &&
                    uv_fileno(&connection->socket.handle, &descriptor) == 0;
    if (accepted && connection->remote) {
        const frl_server_access *access = &server->gate.access;
        frl_tcp_tune(descriptor, access->dead_peer_ms ? access->dead_peer_ms : FRL_DEAD_PEER_MS);
        frl_tcp_peer(descriptor, connection->peer);
        connection->identity = access->tls;
    }
    frl_gate_enter(&server->gate, connection);
    if (accepted)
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
    signal(SIGPIPE, SIG_IGN);
    server->loop = loop;
    server->routes = routes;
    server->route_count = route_count;
    server->context = context;
    server->references = 1;
    for (size_t i = 0; route_at(server, i); i++)
        add_service_once(&server->services, route_at(server, i)->method->service);
    return server;
}

void frl_server_set_access(frl_server *server, const frl_server_access *access) {
    server->gate.access = *access;
}

// Gives the number of descriptors; 0 on failure.
static int bind_tcp(const frl_server_access *access, frl_address *address, int *descriptors,
                    frl_error *error) {
    struct addrinfo *names = frl_tcp_resolve(address, error);
    if (!names)
        return 0;
    int count = 0;
    if (!access->client_token.text[0])
        frl_error_set(error, FRL_BAD_INPUT, "listening on %s needs a token", address->text);
    else if (!access->tls && !access->insecure && !frl_tcp_are_loopback(names))
        frl_error_set(error, FRL_BAD_INPUT, "listening on %s needs TLS", address->text);
    else
        count = frl_tcp_bind(address, names, descriptors, error);
    freeaddrinfo(names);
    return count;
}

bool frl_server_listen(frl_server *server, const frl_address *address, frl_error *error) {
    if (server->listener_count == FRL_MAX_LISTENERS)
        return frl_fail(error, FRL_BAD_INPUT, "too many addresses; the limit is %d", FRL_MAX_LISTENERS);
    listener *added = &server->listeners[server->listener_count];
    added->address = *address;
    bool tcp = address->kind == FRL_ADDRESS_TCP;
    int descriptors[FRL_MAX_HOST_ADDRESSES] = {0};
    added->socket_count = tcp ? bind_tcp(&server->gate.access, &added->address, descriptors, error)
                              : (descriptors[0] = frl_socket_bind(address, error)) >= 0;
    if (added->socket_count == 0)
        return false;
    server->listener_count++;
    int failure = 0;
    for (int i = 0; i < added->socket_count; i++) {
        frl_socket_init(server->loop, &added->sockets[i], tcp, server);
        server->references++;
        int result = frl_socket_adopt(&added->sockets[i], descriptors[i]);
        if (result != 0 ||
            (result = uv_listen(&added->sockets[i].stream, FRL_MAX_CONNECTIONS, on_connection)) != 0)
            failure = result;
    }
    return !failure ||
           frl_fail(error, FRL_IO_FAILED, "cannot listen on %s: %s", address->text, uv_strerror(failure));
}

const frl_address *frl_server_address(const frl_server *server, int index) {
    return index < server->listener_count ? &server->listeners[index].address : NULL;
}

static void on_listener_closed(uv_handle_t *socket) {
    release(socket->data);
}

void frl_server_close(frl_server *server) {
    for (int i = 0; i < server->listener_count; i++) {
        listener *closed = &server->listeners[i];
        if (closed->address.kind == FRL_ADDRESS_UNIX)
            unlink(closed->address.path);
        for (int j = 0; j < closed->socket_count; j++)
            uv_close(&closed->sockets[j].handle, on_listener_closed);
    }
    for (frl_connection *connection = server->gate.connections; connection; connection = connection->next) {
        for (frl_call *call = connection->calls; call; call = call->next)
            if (call->method == frl_health_watch_route.method)
                frl_health_report_stopping(call);
        frl_connection_dismiss(connection, "the daemon is stopping");
    }
    release(server);
}
