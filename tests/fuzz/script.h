// What clients and actors do to a daemon, as a list of steps. Each is its head and then its payload.
#pragma once

#include "tests/fuzz/rig.h"

typedef enum {
    STEP_CALL,        // `which` is the method, and the payload its request
    STEP_REMOTE_CALL, // the same over TCP
    STEP_PLAY,        // all actors answer well, for `which` turns
    STEP_SPOIL,       // actor `which` answers, and the payload seeds a change to that
    STEP_SAY,         // it sends the payload, an ActorMessage, out of turn
    STEP_JOIN,        // a remote actor connects, with the payload as its Hello
    STEP_DROP,        // actor `which` goes away
    STEP_HANG_UP,     // the clients do
    STEP_DAMAGE,      // the payload goes into a file that the daemon will read back
    STEP_RESTART,
    STEP_KINDS,
} step_kind;

typedef struct {
    uint8_t kind, which;
    uint16_t size;
} step_head;

typedef struct {
    step_kind kind;
    int which;
    const uint8_t *payload;
    size_t size;
} script_step;

// Takes a step off the front. False at the end.
bool script_next(const uint8_t **data, size_t *size, script_step *step);
void script_append(frl_buffer *script, script_step step);

const frl_method *script_method(const script_step *step);

// The payload as a message in the arena. NULL if it is none.
ProtobufCMessage *script_message(const script_step *step, frl_arena *arena);

// Scripts that take jobs through all their states. Each is given to `add`.
void script_make_seeds(void (*add)(const void *data, size_t size));
enum { SCRIPT_FINISHING_SEEDS = 6 }; // of those, in which a reply shows a job that has succeeded

size_t script_mutate(uint8_t *data, size_t size, size_t capacity, unsigned seed);
