// Where remote actors wait until a job needs them. It owns each one's stream from the first hello to the end,
// checks its env against a job's, and lends it to that job.
#pragma once

#include "server/actor_stream.h"
#include "server/job_plan.h"

#include <uv.h>

typedef struct frl_lobby frl_lobby;
typedef struct frl_posting frl_posting;

typedef enum {
    FRL_GUEST_WAITING,
    FRL_GUEST_OFFERED,   // has yet to describe a job's env
    FRL_GUEST_SERVING,   // its job keeps the deadline
    FRL_GUEST_RETURNING, // dismissed, and has yet to say hello again
} frl_guest_phase;

// A remote actor. Jobs use the first three fields.
typedef struct {
    frl_actor_stream stream;
    char name[FRL_MAX_ACTOR_NAME_BYTES];
    void *member; // the job's own record of it

    frl_lobby *lobby;
    int place;
    char job_id[24], env[FRL_MAX_NAME_BYTES]; // what it will serve; empty for any that is not code
    frl_guest_phase phase;
    frl_posting *posting; // while offered or serving
    bool withdrawn;       // it is on its way out of that job
    bool leaving;         // and then out of the lobby
} frl_guest;

// A running job's call for actors. The handlers may remove it, and give guests back.
struct frl_posting {
    const char *job_id;
    const frl_job_plan *plan;
    void *context;
    // If set, the plan has no spaces yet, and this takes the place of the next four. The guest has no leases.
    void (*described)(void *context, frl_guest *guest, const Fastrl__V1__Description *description);
    void (*admitted)(void *context, frl_guest *guest);
    void (*message)(void *member, const Fastrl__V1__ActorMessage *message);
    void (*withdrawn)(void *member); // give the guest back once its leases have changed hands
    void (*closed)(void *member, const frl_error *error); // the guest is freed already
    void (*refused)(void *context, const char *name, const char *reason);

    // The lobby's, and zero at first.
    frl_posting *next;
    int offers;                         // that have yet to be answered
    int guests;                         // offered or serving, and not withdrawn
    bool barred[FRL_MAX_REMOTE_ACTORS]; // by place: refused once, and not asked again
};

// False with FRL_OK for a job that has ended, and with an error for one that can never use a remote actor of
// this env, which is empty for any.
typedef bool frl_job_is_to_run(void *context, const char *id, const char *env, frl_error *error);

struct frl_lobby {
    uv_timer_t tick;
    frl_job_is_to_run *job_is_to_run;
    void *context;
    bool open;
    frl_posting *postings; // oldest job first
    int count;
    frl_guest *guests[FRL_MAX_REMOTE_ACTORS];
};

// The lobby must be zeroed, and last until the loop is empty.
void frl_lobby_open(frl_lobby *lobby, uv_loop_t *loop, frl_job_is_to_run *job_is_to_run, void *context);
void frl_lobby_close(frl_lobby *lobby); // once it has no posting; does nothing unless it is open

// Takes over a call that began with this hello, or ends it with the reason.
void frl_lobby_enter(frl_lobby *lobby, frl_call *call, const Fastrl__V1__Hello *hello);

// Tells the jobs that the actor might have served why it was not let in.
void frl_lobby_report_refusal(frl_lobby *lobby, frl_call *call, const Fastrl__V1__Hello *hello,
                              const char *reason);

// None of these runs a posting's handlers, and a job must not use a guest after them.
void frl_lobby_post(frl_lobby *lobby, frl_posting *posting);
void frl_lobby_remove(frl_lobby *lobby, frl_posting *posting);   // and takes its guests back
void frl_lobby_take_back(frl_guest *guest, const char *refusal); // NULL if it may serve that job again
void frl_lobby_expel(frl_guest *guest, const frl_error *reason); // ends its stream
