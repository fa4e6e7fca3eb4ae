#include "proto/gate.h"

#include "proto/standard_services.h"

#include <string.h>
#include <strings.h>
#include <sys/resource.h>

enum {
    STRANGERS_SHARE_OF_DESCRIPTORS = 4, // a quarter
    FAIR_SHARE_OF_STRANGERS = 8,        // an eighth, for one host
};

static int connection_limit(const frl_gate *gate) {
    return gate->access.max_connections ? gate->access.max_connections : FRL_MAX_CONNECTIONS;
}

static int stranger_limit(const frl_gate *gate) {
    struct rlimit files = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_NOFILE, &files);
    return (int)FRL_MIN((rlim_t)connection_limit(gate), files.rlim_cur / STRANGERS_SHARE_OF_DESCRIPTORS);
}

static bool has_same_host(const frl_connection *a, const frl_connection *b) {
    const char *port = strrchr(a->peer, ':');
    return port && strncmp(a->peer, b->peer, (size_t)(port + 1 - a->peer)) == 0;
}

// The oldest goes, so that strangers who sit still keep nobody out. A host that floods loses only its own.
static void make_room_for(frl_gate *gate, const frl_connection *newcomer) {
    frl_connection *oldest = NULL;
    frl_connection *oldest_of_host = NULL;
    int count = 0;
    int count_of_host = 0;
    for (frl_connection *other = gate->connections; other; other = other->next) {
        if (other->role != FRL_STRANGER || other->broken)
            continue;
        oldest = other;
        count++;
        if (has_same_host(newcomer, other)) {
            oldest_of_host = other;
            count_of_host++;
        }
    }
    if (oldest && count >= stranger_limit(gate))
        frl_connection_drop(count_of_host > count / FAIR_SHARE_OF_STRANGERS ? oldest_of_host : oldest);
}

static bool promote(frl_gate *gate, frl_connection *connection, frl_role role) {
    if (gate->counts[role] >= connection_limit(gate))
        return false;
    gate->counts[FRL_STRANGER]--;
    gate->counts[role]++;
    connection->role = role;
    connection->expiry_ms = 0;
    if (connection->remote)
        connection->idle_ms = gate->access.idle_ms ? gate->access.idle_ms : FRL_IDLE_TIMEOUT_MS;
    frl_http2_widen(connection);
    return true;
}

void frl_gate_enter(frl_gate *gate, frl_connection *connection) {
    gate->counts[FRL_STRANGER]++;
    if (connection->remote || !promote(gate, connection, FRL_OWNER)) {
        make_room_for(gate, connection);
        uint64_t allowed_ms =
            gate->access.handshake_ms ? gate->access.handshake_ms : FRL_HANDSHAKE_TIMEOUT_MS;
        uv_update_time(connection->timer.loop);
        connection->expiry_ms = uv_now(connection->timer.loop) + allowed_ms;
    }
    connection->next = gate->connections;
    gate->connections = connection;
}

void frl_gate_leave(frl_gate *gate, frl_connection *connection) {
    frl_connection **link = &gate->connections;
    while (*link != connection)
        link = &(*link)->next;
    *link = connection->next;
    gate->counts[connection->role]--;
}

frl_role frl_gate_identify(const frl_gate *gate, const char *value, size_t size) {
    size_t scheme = strlen("Bearer ");
    frl_token offered;
    frl_error ignored;
    if (size < scheme || strncasecmp(value, "Bearer ", scheme) != 0 ||
        !frl_token_parse(value + scheme, size - scheme, &offered, &ignored))
        return FRL_STRANGER;
    bool client = frl_token_matches(&gate->access.client_token, &offered);
    bool actor = frl_token_matches(&gate->access.actor_token, &offered);
    return client ? FRL_CLIENT : actor ? FRL_ACTOR : FRL_STRANGER;
}

static bool is_health(const frl_method *method) {
    return method && method->service == frl_health_check_route.method->service;
}

static bool admit_probe(frl_call *call) {
    int open = 0;
    for (const frl_call *other = call->connection->calls; other; other = other->next)
        open += other->method && other->stream && !other->ending;
    if (open < FRL_MAX_CALLS_WITHOUT_TOKEN || call->connection->role != FRL_STRANGER)
        return true;
    frl_call_refuse(call, FRL_STATUS_RESOURCE_EXHAUSTED,
                    "a connection without a token may have %d calls open; end one, or send a token",
                    FRL_MAX_CALLS_WITHOUT_TOKEN);
    return false;
}

static void report(const frl_gate *gate, const frl_call *call, const char *fault) {
    if (gate->access.turned_away)
        gate->access.turned_away(call->connection->peer, fault);
}

static void refuse_actor(const frl_gate *gate, frl_call *call) {
    report(gate, call, "the actors' token for a client's method");
    frl_call_refuse(
        call, FRL_STATUS_PERMISSION_DENIED,
        "an actor's token serves only to collect for jobs; use the daemon's " FRL_CLIENT_TOKEN_FILE);
}

static void refuse_stranger(const frl_gate *gate, frl_call *call, bool lacks_tls) {
    report(gate, call, lacks_tls ? "no TLS" : call->token_offered ? "a wrong token" : "no token");
    frl_call_refuse(call, FRL_STATUS_UNAUTHENTICATED, "%s",
                    lacks_tls ? "this port needs TLS; give --tls-ca with the daemon's " FRL_CERTIFICATE_FILE
                    : call->token_offered
                        ? "the token is not one of this daemon's; use its " FRL_CLIENT_TOKEN_FILE
                          ", or for an actor its " FRL_ACTOR_TOKEN_FILE
                        : "a call over TCP needs a token; send the header `authorization: Bearer TOKEN`");
}

bool frl_gate_admit(frl_gate *gate, frl_call *call, const frl_method *method) {
    frl_connection *connection = call->connection;
    bool lacks_tls = connection->identity && !connection->tls;
    frl_role role = !connection->remote ? FRL_OWNER : lacks_tls ? FRL_STRANGER : call->role;
    if (role == FRL_STRANGER && is_health(method))
        return admit_probe(call);
    if (role == FRL_STRANGER)
        refuse_stranger(gate, call, lacks_tls);
    else if (role == FRL_ACTOR && !is_health(method) && (!method || method != gate->access.actor_method))
        refuse_actor(gate, call);
    else if (connection->role == FRL_STRANGER && !promote(gate, connection, role))
        frl_call_refuse(call, FRL_STATUS_RESOURCE_EXHAUSTED,
                        "the daemon has its limit of %d connections from %s; close one, or try again later",
                        connection_limit(gate),
                        role == FRL_OWNER   ? "its Unix sockets"
                        : role == FRL_ACTOR ? "actors"
                                            : "clients");
    else
        return true;
    return false;
}
