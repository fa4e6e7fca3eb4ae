// The supervisor's first leases, each with a child process of its own. The functions are as in supervisor.h.
#pragma once

#include "server/supervisor.h"

typedef struct frl_children frl_children;

frl_children *frl_children_create(const frl_supervisor_config *config); // which outlives them
bool frl_children_start(frl_children *children, frl_error *error);
bool frl_children_admit(frl_children *children, int64_t ticket, frl_call *call);
void frl_children_tick(frl_children *children, double seconds);
frl_call *frl_children_stream(const frl_children *children, int lease);
int frl_children_connected(const frl_children *children);
void frl_children_dismiss(frl_children *children);
bool frl_children_have_processes(const frl_children *children);
void frl_children_destroy(frl_children *children);
