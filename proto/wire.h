// Packed protobuf messages, with the checks that protobuf-c leaves out.
#pragma once

#include "core/base/arena.h"
#include "core/base/buffer.h"

#include <protobuf-c/protobuf-c.h>

typedef struct {
    const uint8_t *data;
    size_t size;
} frl_bytes;

// Takes fields off the front of `rest` up to the next string, bytes or message field, and gives that one.
// False at the end, and at damage.
bool frl_wire_next(frl_bytes *rest, uint32_t *number, frl_bytes *value);

// Appends the packed message. Bytes of a string that are not UTF-8 become '?'.
void frl_wire_pack(const void *message, frl_buffer *out);

// Unpacks into `memory`, whose growth is capped in proportion to `size`. NULL with FRL_BAD_INPUT for damage
// or for a string that is not UTF-8 or holds a zero byte, and with FRL_NO_MEMORY at the cap.
const void *frl_wire_unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t size,
                            frl_arena *memory, frl_error *error);
