// Keeps a job's leases of slots in the hands of actors: a child process for each of the first ones, and
// actors from the lobby for the rest. It holds them to their deadline, and replaces lost ones.
#pragma once

#include "core/job/run_dir.h"
#include "proto/messages.h"
#include "server/job_plan.h"
#include "server/lobby.h"

typedef struct frl_supervisor frl_supervisor;

// Leases are numbered from 0. Handlers run from the loop, the tick and `admit`, and `owes` also from the
// dismissal. Any handler may dismiss the supervisor, after which only `reaped` runs.
typedef struct {
    void *context;
    // The lease has a new holder, which knows nothing of it yet.
    void (*joined)(void *context, int lease);
    // The holder's answer to a request, or a failure that is the job's. False, with the reason, if the actor
    // is to be replaced for it.
    bool (*answered)(void *context, int lease, frl_call *call, const Fastrl__V1__ActorMessage *message,
                     frl_error *error);
    // Whether the holder has work to do, and so a deadline.
    bool (*owes)(void *context, int lease);
    // The holder is gone, with the slots' state and every request that it had not answered.
    void (*lost)(void *context, int lease);
    // Once for each actor that was lost, however many leases it held.
    void (*restarted)(void *context, const char *cause);
    // The lease is to change hands: order no more, and fetch the slots' state. `vacate` is asked next, and
    // after each later answer and tick, until it is true or the lease is `lost`. True means that the holder
    // owes nothing and has been forgotten; `joined` follows when another is there.
    void (*recall)(void *context, int lease);
    bool (*vacate)(void *context, int lease);
    // An actor was lost and cannot be replaced.
    void (*failed)(void *context, const frl_error *error);
    // After the dismissal, one more process is gone.
    void (*reaped)(void *context);
} frl_supervisor_handlers;

// The pointers outlive the supervisor.
typedef struct {
    uv_loop_t *loop;
    frl_lobby *lobby;
    const char *program;
    const char *address;
    const char *job_id;
    const frl_job_plan *plan; // gives the leases, the deadline and the env that remote actors must have
    frl_run_dir *run_dir;     // its log receives what the actors print
    frl_supervisor_handlers handlers;
} frl_supervisor_config;

frl_supervisor *frl_supervisor_create(const frl_supervisor_config *config, frl_error *error);
bool frl_supervisor_start(frl_supervisor *supervisor, frl_error *error);

// Also tells the actors that the daemon lives. Deadlines pass only through this, so time in which the daemon
// itself was suspended does not count.
void frl_supervisor_tick(frl_supervisor *supervisor, double seconds);

// The stream of the lease's holder, which may hold others too. NULL while it has none.
frl_call *frl_supervisor_stream(const frl_supervisor *supervisor, int lease);
int frl_supervisor_connected(const frl_supervisor *supervisor); // actors, children included

// Ends every stream and process, and starts no more.
void frl_supervisor_dismiss(frl_supervisor *supervisor);
bool frl_supervisor_has_processes(const frl_supervisor *supervisor);
void frl_supervisor_destroy(frl_supervisor *supervisor); // once it has none

// Takes over the call, as an frl_actor_stream, if the ticket is that of a child yet to join.
bool frl_supervisor_admit(frl_supervisor *supervisor, int64_t ticket, frl_call *call);
