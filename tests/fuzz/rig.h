// The real daemon, inside the fuzzer's process and on its thread, with a new data directory for each input.
// It starts no process: mock actors stand in, and move only when they are told to.
#pragma once

#include "proto/channel.h"
#include "proto/messages.h"
#include "tests/fuzz/fuzz.h"

#define RIG_CLIENT_TOKEN "client-Xq7rT2mK9vB4nL8wZ1pD5hF3"
#define RIG_ACTOR_TOKEN "actor-Gy6sJ0cV3eR8uN2aM7kW4tQ9"

// The daemon (rig_daemon.c).

void rig_start(bool tls);
void rig_restart(void); // on the same data directory
void rig_stop(void);    // and empties that

uv_loop_t *rig_loop(void);
const frl_address *rig_address(bool tcp);
frl_channel *rig_dial(const char *token); // NULL for the Unix socket

// Runs the loop until neither it nor any other thread has something to do.
void rig_settle(void);

// Its actors (rig_actors.c), which are picked by any number. An env's name gives its kind of action.

bool rig_tend_children(void); // starts and reaps them; false if there was nothing to do
void rig_join(const Fastrl__V1__Hello *hello);
void rig_say(int actor_number, const Fastrl__V1__ActorMessage *message);
void rig_drop(int actor_number);
void rig_drop_remote_actors(void);

// Answers the oldest request, if any. A seed other than 0 spoils the answer.
bool rig_answer(int actor_number, unsigned seed);
bool rig_answer_all(void); // one request each

// Messages of any type (messages.c).

// Changes, adds or removes one field, at any depth. What is new lies in the arena.
void fuzz_change_field(ProtobufCMessage *message, frl_arena *arena, unsigned *seed);

// The methods of the daemon, and then the standard ones. NULL past the last.
const frl_method *rig_method_at(size_t index);
const ProtobufCMessageDescriptor *rig_request_type(const frl_method *method);
