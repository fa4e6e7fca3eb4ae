// The little of the Protocol Buffers encoding that writing ONNX takes. Each call appends one field.
#pragma once

#include "core/base/buffer.h"

#include <stdint.h>
#include <string.h>

static inline void frl_pb_varint(frl_buffer *out, uint64_t value) {
    do {
        uint8_t byte = (value & 0x7F) | (value > 0x7F ? 0x80 : 0);
        frl_buffer_append(out, &byte, 1);
    } while (value >>= 7);
}

static inline void frl_pb_integer(frl_buffer *out, int field, int64_t value) {
    frl_pb_varint(out, (uint64_t)field << 3);
    frl_pb_varint(out, (uint64_t)value);
}

static inline void frl_pb_bytes(frl_buffer *out, int field, const void *data, size_t size) {
    frl_pb_varint(out, (uint64_t)field << 3 | 2);
    frl_pb_varint(out, size);
    frl_buffer_append(out, data, size);
}

static inline void frl_pb_text(frl_buffer *out, int field, const char *text) {
    frl_pb_bytes(out, field, text, strlen(text));
}

// Frees the message.
static inline void frl_pb_message(frl_buffer *out, int field, frl_buffer *message) {
    frl_pb_bytes(out, field, message->data, message->size);
    out->failed |= message->failed;
    frl_buffer_free(message);
}
