// The calls that wait on a job. Each ends with the job's final state.
#pragma once

#include "server/job.h"

// With `every_update`, the call also gets the state now and whenever it changes. Takes the call's data.
void frl_watchers_add(frl_job *job, frl_call *call, bool every_update);

void frl_watchers_notify(frl_job *job);

// The `closed` handler of such calls.
void frl_watcher_closed(frl_call *call, const frl_error *error);
