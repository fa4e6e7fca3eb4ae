// Between fastrl.v1 messages and the types of core. A message made here points into its source.
#pragma once

#include "core/env/evaluation.h"
#include "core/env/simulator.h"
#include "core/env/spaces.h"
#include "core/replay/chunk.h"
#include "proto/call.h"

#include "fastrl/v1/actors.pb-c.h"

#define FRL_PROTOCOL_VERSION FASTRL__V1__PROTOCOL_VERSION__PROTOCOL_VERSION_1

extern const frl_method frl_serve_method; // Actors.Serve

// protobuf-c wants mutable pointers in a message that it only reads.
static inline ProtobufCBinaryData frl_bytes_field(const void *data, size_t size) {
    return (ProtobufCBinaryData){.len = size, .data = (uint8_t *)data};
}

Fastrl__V1__Error frl_error_to_message(const frl_error *error);
void frl_error_from_message(const Fastrl__V1__Error *message, frl_error *error);

// Points into itself, so it is filled in place and never copied.
typedef struct {
    Fastrl__V1__Spaces message;
    Fastrl__V1__BoxSpace box;
    Fastrl__V1__DiscreteSpace discrete;
    Fastrl__V1__MultiDiscreteSpace multi_discrete;
    Fastrl__V1__MultiBinarySpace multi_binary;
    Fastrl__V1__ObservationPart parts[FRL_MAX_OBSERVATION_PARTS], *part_list[FRL_MAX_OBSERVATION_PARTS];
    Fastrl__V1__Image images[FRL_MAX_IMAGES];
    Fastrl__V1__Shape action_shape;
    char names[FRL_MAX_ACTION_NAMES_BYTES], *name_list[FRL_MAX_ACTION_SIZE];
} frl_spaces_message;

void frl_spaces_to_message(const frl_spaces *spaces, frl_spaces_message *out);

// Fails with FRL_BAD_INPUT for spaces that are absent, empty or past a limit.
bool frl_spaces_from_message(const Fastrl__V1__Spaces *message, frl_spaces *spaces, frl_error *error);

frl_simulator frl_simulator_from_message(const Fastrl__V1__Description *message);

// Points into itself, so it is filled in place and never copied.
typedef struct {
    Fastrl__V1__EnvTotal items[FRL_MAX_ENV_METRICS], *list[FRL_MAX_ENV_METRICS];
    size_t count;
} frl_env_totals_message;

void frl_env_totals_to_message(frl_env_totals totals, frl_env_totals_message *out);

// The totals point into the message and the arena. Fails with FRL_BAD_INPUT.
bool frl_env_totals_from_message(Fastrl__V1__EnvTotal *const *list, size_t count, frl_arena *arena,
                                 frl_env_totals *totals, frl_error *error);
bool frl_check_env_totals(Fastrl__V1__EnvTotal *const *list, size_t count, frl_error *error);

// Likewise in place.
typedef struct {
    Fastrl__V1__Evaluation message;
    frl_env_totals_message totals;
} frl_evaluation_message;

void frl_evaluation_to_message(const frl_evaluation *evaluation, frl_evaluation_message *out);
void frl_evaluation_from_message(const Fastrl__V1__Evaluation *message, frl_evaluation *evaluation);

Fastrl__V1__Order frl_order_to_message(const frl_order *order);
frl_order frl_order_from_message(const Fastrl__V1__Order *message);

// Neither of these two carries the env's totals.
Fastrl__V1__Chunk frl_chunk_to_message(const frl_chunk *chunk, const frl_spaces *spaces);

// Checks that the message answers this order for these slots, and that every array has the length that its
// counts and the size of the policy's recurrent state imply. The chunk then points into the message. Fails
// with FRL_BAD_INPUT.
bool frl_chunk_from_message(const Fastrl__V1__Chunk *message, const frl_order *order, int first_slot,
                            int slots, const frl_spaces *spaces, int state_size, frl_chunk *chunk,
                            frl_error *error);
