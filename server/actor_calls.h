// The handlers of Actors.Serve. Its calls have the frl_daemon as context.
#pragma once

#include "server/daemon.h"

// Opens the daemon's lobby. Close that just before the server, while the jobs are still known.
void frl_actor_calls_open(frl_daemon *daemon);

void frl_on_actor_message(frl_call *call, const void *message);
void frl_on_actor_input_ended(frl_call *call);
void frl_on_actor_closed(frl_call *call, const frl_error *error);
