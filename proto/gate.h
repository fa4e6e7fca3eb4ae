// Who may call what, and how many connections of each kind a server holds. Private to proto/.
#pragma once

#include "proto/connection.h"
#include "proto/server.h"

// Zero lets nobody in over TCP.
typedef struct {
    frl_server_access access;
    frl_connection *connections; // newest first
    int counts[FRL_ROLE_COUNT];
} frl_gate;

// A new connection, for which that of a stranger may have to go.
void frl_gate_enter(frl_gate *gate, frl_connection *connection);
void frl_gate_leave(frl_gate *gate, frl_connection *connection);

// Whom the value of an `authorization` header stands for.
frl_role frl_gate_identify(const frl_gate *gate, const char *value, size_t size);

// Once a request's headers have ended. `method` is NULL if there is none of that name. Refuses the call, or
// else counts its connection as the caller's.
bool frl_gate_admit(frl_gate *gate, frl_call *call, const frl_method *method);
