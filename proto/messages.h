// Between fastrl.v1 messages and the types of core. A message made here points into its source.
#pragma once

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
} frl_spaces_message;

void frl_spaces_to_message(const frl_spaces *spaces, frl_spaces_message *out);

// Fails with FRL_BAD_INPUT for spaces that are absent, empty or past a limit.
bool frl_spaces_from_message(const Fastrl__V1__Spaces *message, frl_spaces *spaces, frl_error *error);

frl_simulator frl_simulator_from_message(const Fastrl__V1__Description *message);

Fastrl__V1__Order frl_order_to_message(const frl_order *order);
frl_order frl_order_from_message(const Fastrl__V1__Order *message);

Fastrl__V1__Chunk frl_chunk_to_message(const frl_chunk *chunk, const frl_spaces *spaces);

// Checks that the message answers this order for these slots, and that every array has the length that its
// counts imply. The chunk then points into the message. Fails with FRL_BAD_INPUT.
bool frl_chunk_from_message(const Fastrl__V1__Chunk *message, const frl_order *order, int first_slot,
                            int slots, const frl_spaces *spaces, frl_chunk *chunk, frl_error *error);
