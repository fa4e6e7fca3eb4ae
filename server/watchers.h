// The Watch calls of a job. Each ends with the state in which the job comes to rest.
#pragma once

#include "server/job.h"

// The call gets the state now and whenever it changes. Takes the call's data.
void frl_watchers_add(frl_job *job, frl_call *call);

void frl_watchers_notify(frl_job *job);

// The `closed` handler of such calls.
void frl_watcher_closed(frl_call *call, const frl_error *error);
