#include "proto/wire.h"

#include "core/base/limits.h"
#include "core/base/utf8.h"

#include <assert.h>

enum {
    ALLOCATION_OVERHEAD_BYTES = 96, // the arena's and malloc's, for each block
    MAX_AMPLIFICATION = 256,        // two bytes on the wire can stand for a whole struct
    BASE_ALLOWANCE_BYTES = 64 << 10,
};

static bool take(frl_bytes *rest, uint64_t size, frl_bytes *taken) {
    if (size > rest->size)
        return false;
    *taken = (frl_bytes){rest->data, size};
    *rest = (frl_bytes){rest->data + size, rest->size - size};
    return true;
}

static bool take_varint(frl_bytes *rest, uint64_t *value) {
    *value = 0;
    frl_bytes byte;
    for (int shift = 0; shift < 64 && take(rest, 1, &byte); shift += 7) {
        *value |= (uint64_t)(*byte.data & 0x7f) << shift;
        if (*byte.data < 0x80)
            return true;
    }
    return false;
}

bool frl_wire_next(frl_bytes *rest, uint32_t *number, frl_bytes *value) {
    uint64_t key = 0;
    uint64_t varint = 0;
    for (bool intact = true; intact && take_varint(rest, &key);) {
        *number = (uint32_t)(key >> 3);
        switch (key & 7) {
        case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
            return take_varint(rest, &varint) && take(rest, varint, value);
        case PROTOBUF_C_WIRE_TYPE_VARINT: intact = take_varint(rest, &varint); break;
        case PROTOBUF_C_WIRE_TYPE_64BIT: intact = take(rest, 8, value); break;
        case PROTOBUF_C_WIRE_TYPE_32BIT: intact = take(rest, 4, value); break;
        default: intact = false;
        }
    }
    return false;
}

// A walk over the string fields of a packed message, at every depth.
typedef struct {
    int depth;
    struct {
        const ProtobufCMessageDescriptor *type;
        frl_bytes rest;
    } open[FRL_MAX_MESSAGE_DEPTH];
} string_walk;

static const ProtobufCFieldDescriptor *next_string(string_walk *walk, frl_bytes *text) {
    while (walk->depth >= 0) {
        uint32_t number = 0;
        if (!frl_wire_next(&walk->open[walk->depth].rest, &number, text)) {
            walk->depth--;
            continue;
        }
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(walk->open[walk->depth].type, number);
        if (field && field->type == PROTOBUF_C_TYPE_STRING)
            return field;
        if (field && field->type == PROTOBUF_C_TYPE_MESSAGE) {
            walk->depth++;
            assert(walk->depth < FRL_MAX_MESSAGE_DEPTH && "a schema must not be recursive");
            walk->open[walk->depth].type = field->descriptor;
            walk->open[walk->depth].rest = *text;
        }
    }
    return NULL;
}

// Moves on to the first byte that a C string of UTF-8 cannot hold. False if there is none.
static bool skip_to_bad_byte(frl_bytes *text) {
    while (text->size > 0) {
        uint32_t code_point = 0;
        size_t length = frl_utf8_decode((const char *)text->data, text->size, &code_point);
        if (length == 0 || code_point == 0)
            return true;
        *text = (frl_bytes){text->data + length, text->size - length};
    }
    return false;
}

void frl_wire_pack(const void *message, frl_buffer *out) {
    size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *packed = frl_buffer_extend(out, size);
    if (!packed)
        return;
    protobuf_c_message_pack(message, packed);
    string_walk walk = {.open = {{((const ProtobufCMessage *)message)->descriptor, {packed, size}}}};
    for (frl_bytes text; next_string(&walk, &text);)
        while (skip_to_bad_byte(&text))
            packed[text.data - packed] = '?';
}

typedef struct {
    frl_arena *memory;
    size_t allowance_bytes;
    bool exhausted;
} capped_arena;

static void *allocate(void *context, size_t size) {
    capped_arena *arena = context;
    void *block = NULL;
    if (size + ALLOCATION_OVERHEAD_BYTES <= arena->allowance_bytes) {
        arena->allowance_bytes -= size + ALLOCATION_OVERHEAD_BYTES;
        block = frl_arena_alloc_raw(arena->memory, size);
    }
    arena->exhausted |= !block;
    return block;
}

static void leave_to_arena(void *context, void *block) {
    (void)context;
    (void)block;
}

const void *frl_wire_unpack(const ProtobufCMessageDescriptor *type, const void *data, size_t size,
                            frl_arena *memory, frl_error *error) {
    string_walk walk = {.open = {{type, {data, size}}}};
    frl_bytes text;
    for (const ProtobufCFieldDescriptor *field; (field = next_string(&walk, &text));) {
        if (skip_to_bad_byte(&text)) {
            frl_error_set(error, FRL_BAD_INPUT, "field \"%s\" of %s must be UTF-8 text with no zero byte",
                          field->name, type->name);
            return NULL;
        }
    }
    size_t overhead = FRL_MIN(size * MAX_AMPLIFICATION, (size_t)FRL_MAX_UNPACK_OVERHEAD_BYTES);
    capped_arena arena = {.memory = memory, .allowance_bytes = size + overhead + BASE_ALLOWANCE_BYTES};
    ProtobufCAllocator allocator = {.alloc = allocate, .free = leave_to_arena, .allocator_data = &arena};
    const void *message = protobuf_c_message_unpack(type, &allocator, size, data);
    if (!message && arena.exhausted)
        frl_error_set(error, FRL_NO_MEMORY,
                      "a %s of %zu bytes needs too much memory; send fewer items at once", type->name, size);
    else if (!message)
        frl_error_set(error, FRL_BAD_INPUT, "the message is not a valid %s", type->name);
    return message;
}
