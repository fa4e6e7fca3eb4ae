// The daemon's end of one actor's call: signs of life in both directions, and who gets its messages.
#pragma once

#include "proto/messages.h"

// It is the data of its call, so it stays in place while that is open.
typedef struct {
    void *context;
    void (*message)(void *context, const Fastrl__V1__ActorMessage *message); // heartbeats too
    void (*closed)(void *context, const frl_error *error);                   // unless the daemon ended it

    frl_call *call;           // NULL once it has ended
    double timeout_seconds;   // for the actor's silence, and for the daemon's
    double quiet_seconds;     // since the last sign of progress
    double unassured_seconds; // since the last KeepAlive
    uint64_t finished_steps;
} frl_actor_stream;

// Takes over the call, for a stream that has its first three fields.
void frl_actor_stream_open(frl_actor_stream *stream, frl_call *call, double timeout_seconds);

// Starts a new deadline, and tells the actor how long it should bear with the daemon.
void frl_actor_stream_set_timeout(frl_actor_stream *stream, double timeout_seconds);

// True if the actor is expected to make progress, and has made none for the timeout.
bool frl_actor_stream_tick(frl_actor_stream *stream, double seconds, bool expected);

// `error` is NULL for OK. Does nothing to a stream that has ended.
void frl_actor_stream_end(frl_actor_stream *stream, const frl_error *error);

// For a call that has data.
void frl_actor_stream_on_message(frl_call *call, const Fastrl__V1__ActorMessage *message);
void frl_actor_stream_on_closed(frl_call *call, const frl_error *error);
