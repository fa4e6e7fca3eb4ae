#include "server/actor_calls.h"

static void greet_actor(frl_call *call, const Fastrl__V1__ActorMessage *message) {
    if (message->body_case != FASTRL__V1__ACTOR_MESSAGE__BODY_HELLO) {
        frl_call_refuse(call, FRL_STATUS_INVALID_ARGUMENT, "an actor's first message must be a hello");
        return;
    }
    const Fastrl__V1__Hello *hello = message->hello;
    if (hello->protocol_version != FRL_PROTOCOL_VERSION) {
        frl_call_refuse(
            call, FRL_STATUS_FAILED_PRECONDITION,
            "the actor speaks protocol version %d and the daemon %d; install both from one release",
            (int)hello->protocol_version, (int)FRL_PROTOCOL_VERSION);
        return;
    }
    frl_error error;
    frl_daemon *daemon = frl_call_context(call);
    const frl_job *job = frl_job_table_find(&daemon->table, hello->job_id, &error);
    if (!job)
        frl_call_finish(call, &error);
    else if (!(job->run && frl_supervisor_admit(frl_runner_supervisor(job->run), hello->ticket, call)))
        frl_call_refuse(
            call, FRL_STATUS_FAILED_PRECONDITION,
            "job %s has no place for this actor: the daemon starts all the actors that a job needs", job->id);
}

void frl_on_actor_message(frl_call *call, const void *message) {
    if (frl_call_data(call))
        frl_supervised_message(call, message);
    else
        greet_actor(call, message);
}

void frl_on_actor_input_ended(frl_call *call) {
    frl_call_finish(call, NULL);
}

void frl_on_actor_closed(frl_call *call, const frl_error *error) {
    if (frl_call_data(call))
        frl_supervised_closed(call, error);
}

static bool job_is_to_run(void *context, const char *id, frl_error *error) {
    const frl_job *job = frl_job_table_find(&((frl_daemon *)context)->table, id, error);
    if (!job)
        return false;
    Fastrl__V1__JobState state = frl_job_state(job);
    error->code = FRL_OK;
    return state == FASTRL__V1__JOB_STATE__JOB_STATE_QUEUED ||
           state == FASTRL__V1__JOB_STATE__JOB_STATE_RUNNING ||
           state == FASTRL__V1__JOB_STATE__JOB_STATE_PAUSED;
}

void frl_actor_calls_open(frl_daemon *daemon) {
    frl_lobby_open(&daemon->host.lobby, daemon->host.loop, job_is_to_run, daemon);
}
