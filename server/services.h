// The methods of fastrl.v1. Their calls have the frl_daemon as context.
#pragma once

#include "proto/server.h"

extern const frl_route frl_daemon_routes[];
extern const size_t frl_daemon_route_count;
