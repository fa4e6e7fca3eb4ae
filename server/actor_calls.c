#include "server/actor_calls.h"

#include "server/job_run.h"
#include "server/lobby_match.h"

static void admit_child(frl_daemon *daemon, frl_call *call, const Fastrl__V1__Hello *hello) {
    frl_error error;
    const frl_job *job = frl_job_table_find(&daemon->table, hello->job_id, &error);
    if (!job)
        frl_call_finish(call, &error);
    else if (!(job->run && frl_supervisor_admit(frl_runner_supervisor(job->run), hello->ticket, call)))
        frl_call_refuse(call, FRL_STATUS_FAILED_PRECONDITION, "job %s expects no actor with this ticket",
                        job->id);
}

static void greet_actor(frl_call *call, const Fastrl__V1__ActorMessage *message) {
    frl_daemon *daemon = frl_call_context(call);
    if (message->body_case != FASTRL__V1__ACTOR_MESSAGE__BODY_HELLO) {
        frl_call_refuse(call, FRL_STATUS_INVALID_ARGUMENT, "an actor's first message must be a hello");
        return;
    }
    const Fastrl__V1__Hello *hello = message->hello;
    if (hello->protocol_version != FRL_PROTOCOL_VERSION) {
        frl_error error;
        frl_error_set(&error, FRL_BAD_INPUT,
                      "the actor speaks protocol version %d and the daemon %d; install both from one release",
                      (int)hello->protocol_version, (int)FRL_PROTOCOL_VERSION);
        frl_lobby_report_refusal(&daemon->host.lobby, call, hello, error.message);
        frl_call_refuse(call, FRL_STATUS_FAILED_PRECONDITION, "%s", error.message);
    } else if (hello->ticket && frl_call_is_remote(call)) {
        frl_call_refuse(call, FRL_STATUS_PERMISSION_DENIED, "a ticket is only for the daemon's own children");
    } else if (hello->ticket) {
        admit_child(daemon, call, hello);
    } else {
        frl_lobby_enter(&daemon->host.lobby, call, hello);
    }
}

void frl_on_actor_message(frl_call *call, const void *message) {
    if (frl_call_data(call))
        frl_actor_stream_on_message(call, message);
    else
        greet_actor(call, message);
}

void frl_on_actor_input_ended(frl_call *call) {
    frl_call_finish(call, NULL);
    if (frl_call_data(call)) // at once, as the status may wait long behind what is queued
        frl_on_actor_closed(call, NULL);
}

void frl_on_actor_closed(frl_call *call, const frl_error *error) {
    if (frl_call_data(call))
        frl_actor_stream_on_closed(call, error);
}

static bool job_is_to_run(void *context, const char *id, const char *env, frl_error *error) {
    const frl_job *job = frl_job_table_find(&((frl_daemon *)context)->table, id, error);
    if (!job)
        return false;
    Fastrl__V1__JobState state = frl_job_state(job);
    if (state != FASTRL__V1__JOB_STATE__JOB_STATE_QUEUED &&
        state != FASTRL__V1__JOB_STATE__JOB_STATE_RUNNING &&
        state != FASTRL__V1__JOB_STATE__JOB_STATE_PAUSED) {
        error->code = FRL_OK;
        return false;
    }
    bool suits = frl_lobby_env_suits(env, job->record.env);
    if (!suits && !env[0])
        return frl_fail(error, FRL_BAD_INPUT,
                        "job %s runs %s, and an actor runs only code that its own command line names; if you "
                        "trust it, add it with --env",
                        id, job->record.env);
    if (!suits)
        return frl_fail(error, FRL_BAD_INPUT, "job %s runs %s, and this actor only %s", id, job->record.env,
                        env);
    if (job->run && job->active->plan.remote_actors == 0)
        return frl_fail(error, FRL_BAD_INPUT,
                        "job %s has no remote_actors, so the daemon starts all the actors that it needs", id);
    return true;
}

void frl_actor_calls_open(frl_daemon *daemon) {
    frl_lobby_open(&daemon->host.lobby, daemon->host.loop, job_is_to_run, daemon);
}
