// How a policy's graph meets its user: the names of its programs, and of the tables that they read and write.
// These names are part of the policy file's format.
#pragma once

#include "core/env/spaces.h"
#include "core/graph/backend.h"

typedef enum { FRL_ACT, FRL_EXPLORE, FRL_EXPLORE_UNIFORMLY, FRL_POLICY_MODES } frl_policy_mode;

typedef enum {
    FRL_PORT_OBSERVATION,
    FRL_PORT_KEY,
    FRL_PORT_ACTION,
    FRL_PORT_STORED_ACTION,
    FRL_PORT_LOG_PROB,
    // A policy has these only if it uses them.
    FRL_PORT_STEP,
    FRL_PORT_HELD_KEY,
    FRL_PORT_MEMORY,
    FRL_PORTS,
} frl_port;

enum { FRL_REQUIRED_PORTS = FRL_PORT_STEP };
enum { FRL_POLICY_ROWS = 64 }; // per run, and in each port

const char *frl_policy_program_name(frl_policy_mode mode);

// The memory's width is the policy's own choice, and is 0 here.
frl_state_def frl_port_definition(frl_port port, const frl_spaces *spaces);
