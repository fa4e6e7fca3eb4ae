// Every size that input can choose has its limit here.
#pragma once

// Spaces and jobs.
#define FRL_MAX_NAME_BYTES 256 // with the terminator
#define FRL_MAX_OBSERVATION_SIZE (1 << 20)
#define FRL_MAX_ACTION_SIZE 1024
#define FRL_MAX_DISCRETE_ACTIONS 65536
#define FRL_MAX_SLOTS 4096
#define FRL_MAX_LAYERS 16
#define FRL_MAX_LAYER_WIDTH 16384
#define FRL_MAX_CRITICS 32
#define FRL_MAX_BATCH_ROWS (1 << 24)
#define FRL_MAX_POLICY_LAG 8
#define FRL_MAX_THREADS 64

// Graphs.
#define FRL_MAX_GRAPH_NODES 8192
#define FRL_MAX_GRAPH_STATES 1024
#define FRL_MAX_GRAPH_PROGRAMS 16
#define FRL_MAX_STATE_NAME_BYTES 64

// Files.
#define FRL_MAX_POLICY_BYTES (256 << 20)

// Transport.

// Daemon.
