// Keeps a job's actor processes alive: starts them, holds them to their deadline, and replaces lost ones.
#pragma once

#include "core/job/run_dir.h"
#include "proto/messages.h"

#include <uv.h>

typedef struct frl_supervisor frl_supervisor;

// Actors are numbered from 0, and a replacement has the number of the one it replaces. None of these runs
// from inside a function of this header, except `joined` and `answered` from those that they belong to.
typedef struct {
    void *context;
    // The actor's stream is open.
    void (*joined)(void *context, int actor);
    // A message that is no heartbeat. False, with the reason, if the actor is to be replaced for it.
    bool (*answered)(void *context, int actor, frl_call *call, const Fastrl__V1__ActorMessage *message,
                     frl_error *error);
    // Whether the actor has work to do, and so a deadline.
    bool (*owes)(void *context, int actor);
    // The actor's process is gone, and another has been started.
    void (*restarted)(void *context, int actor, const char *cause);
    // An actor was lost and cannot be replaced.
    void (*failed)(void *context, const frl_error *error);
    // After the dismissal, one more process is gone.
    void (*reaped)(void *context);
} frl_supervisor_handlers;

// The pointers outlive the supervisor.
typedef struct {
    uv_loop_t *loop;
    const char *program;
    const char *address;
    const char *job_id;
    int actors;
    double timeout_seconds;
    frl_run_dir *run_dir; // its log receives what the actors print
    frl_supervisor_handlers handlers;
} frl_supervisor_config;

frl_supervisor *frl_supervisor_create(const frl_supervisor_config *config, frl_error *error);
bool frl_supervisor_start(frl_supervisor *supervisor, frl_error *error);

// Also tells the actors that the daemon lives. Deadlines pass only through this, so time in which the daemon
// itself was suspended does not count.
void frl_supervisor_tick(frl_supervisor *supervisor, double seconds);

// The actor's stream. NULL unless it has joined and is in good standing.
frl_call *frl_supervisor_stream(const frl_supervisor *supervisor, int actor);
uint32_t frl_supervisor_incarnation(const frl_supervisor *supervisor, int actor);

// Ends every stream and process, and starts no more.
void frl_supervisor_dismiss(frl_supervisor *supervisor);
bool frl_supervisor_has_processes(const frl_supervisor *supervisor);
void frl_supervisor_destroy(frl_supervisor *supervisor); // once it has none

// Takes over the call if the ticket is that of an actor yet to join. It then has data, and its later events
// go to the two functions below.
bool frl_supervisor_admit(frl_supervisor *supervisor, int64_t ticket, frl_call *call);
void frl_supervised_message(frl_call *call, const Fastrl__V1__ActorMessage *message);
void frl_supervised_closed(frl_call *call, const frl_error *error);
