// A job whose env the daemon may not or cannot load. It waits in the lobby for an actor to describe the env,
// is then checked as a submission would have been, and goes back to its place in the queue.
#pragma once

#include "server/job_definition.h"
#include "server/job_tasks.h"

// Start it zeroed.
typedef struct {
    frl_posting posting;
    bool waiting, described;
    size_t logged_bytes;
    frl_env_description env;
} frl_first_actor;

// For an admitted job whose plan has no spaces. The run's end is pushed once an actor has answered.
void frl_first_actor_await(frl_job *job);
void frl_first_actor_give_up(frl_job *job, const frl_error *outcome);

// On the pool: plans the job with the description, and stores it as queued.
bool frl_first_actor_adopt(frl_job_task *task, frl_error *error);
