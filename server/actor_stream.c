#include "server/actor_stream.h"

static double silence_limit_seconds(const frl_actor_stream *stream) {
    return FRL_MAX(stream->timeout_seconds, FRL_MIN_SILENCE_SECONDS);
}

static void send_keep_alive(frl_actor_stream *stream) {
    Fastrl__V1__KeepAlive keep_alive = FASTRL__V1__KEEP_ALIVE__INIT;
    keep_alive.timeout_seconds = silence_limit_seconds(stream);
    Fastrl__V1__DaemonMessage message = FASTRL__V1__DAEMON_MESSAGE__INIT;
    message.body_case = FASTRL__V1__DAEMON_MESSAGE__BODY_KEEP_ALIVE;
    message.keep_alive = &keep_alive;
    frl_call_send(stream->call, &message);
    stream->unassured_seconds = 0;
}

void frl_actor_stream_open(frl_actor_stream *stream, frl_call *call, double timeout_seconds) {
    stream->call = call;
    frl_call_set_data(call, stream);
    frl_actor_stream_set_timeout(stream, timeout_seconds);
}

void frl_actor_stream_set_timeout(frl_actor_stream *stream, double timeout_seconds) {
    stream->timeout_seconds = timeout_seconds;
    stream->quiet_seconds = 0;
    send_keep_alive(stream);
}

bool frl_actor_stream_tick(frl_actor_stream *stream, double seconds, bool expected) {
    stream->unassured_seconds += seconds;
    if (stream->unassured_seconds >= silence_limit_seconds(stream) / 4 && frl_call_writable(stream->call))
        send_keep_alive(stream);

    bool overdue = expected && stream->quiet_seconds >= stream->timeout_seconds;
    stream->quiet_seconds = expected ? stream->quiet_seconds + seconds : 0;
    return overdue; // which leaves out the tick in which the quiet began
}

void frl_actor_stream_end(frl_actor_stream *stream, const frl_error *error) {
    if (!stream->call)
        return;
    frl_call_set_data(stream->call, NULL);
    if (error && frl_call_queued_bytes(stream->call) > 0)
        frl_call_cancel(stream->call); // the status would wait behind what an absent peer never reads
    else
        frl_call_finish(stream->call, error);
    stream->call = NULL;
}

void frl_actor_stream_on_message(frl_call *call, const Fastrl__V1__ActorMessage *message) {
    frl_actor_stream *stream = frl_call_data(call);
    if (message->body_case != FASTRL__V1__ACTOR_MESSAGE__BODY_HEARTBEAT) {
        stream->quiet_seconds = 0;
    } else if (message->heartbeat->finished_steps > stream->finished_steps) {
        stream->finished_steps = message->heartbeat->finished_steps;
        stream->quiet_seconds = 0;
    }
    stream->message(stream->context, message);
}

void frl_actor_stream_on_closed(frl_call *call, const frl_error *error) {
    frl_actor_stream *stream = frl_call_data(call);
    frl_call_set_data(call, NULL);
    stream->call = NULL;
    stream->closed(stream->context, error);
}
