// The supervisor's last leases, spread evenly over a crew of actors from the lobby. The functions are as in
// supervisor.h.
#pragma once

#include "server/supervisor.h"

typedef struct frl_crew frl_crew;

frl_crew *frl_crew_create(const frl_supervisor_config *config); // which outlives it
void frl_crew_start(frl_crew *crew);
void frl_crew_tick(frl_crew *crew, double seconds);
frl_call *frl_crew_stream(const frl_crew *crew, int lease);
int frl_crew_connected(const frl_crew *crew);
void frl_crew_dismiss(frl_crew *crew);
void frl_crew_destroy(frl_crew *crew);
