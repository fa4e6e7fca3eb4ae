// Changes to a protobuf-c message of any type, by its descriptor. The same seed makes the same change.
#include "tests/fuzz/rig.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static size_t value_bytes(ProtobufCType type) {
    switch (type) {
    case PROTOBUF_C_TYPE_INT64:
    case PROTOBUF_C_TYPE_SINT64:
    case PROTOBUF_C_TYPE_SFIXED64:
    case PROTOBUF_C_TYPE_UINT64:
    case PROTOBUF_C_TYPE_FIXED64:
    case PROTOBUF_C_TYPE_DOUBLE: return sizeof(int64_t);
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_MESSAGE: return sizeof(void *);
    case PROTOBUF_C_TYPE_BYTES: return sizeof(ProtobufCBinaryData);
    default: return sizeof(int32_t);
    }
}

static double draw_real(unsigned *seed) {
    static const double values[] = {0, 1, -1, 2.5, -7, 1e-30, 3e38, -3e38, 1e308, NAN, INFINITY, -INFINITY};
    return values[rand_r(seed) % FRL_COUNT(values)];
}

static void change_integer(void *value, size_t bytes, unsigned *seed) {
    uint64_t number = 0;
    memcpy(&number, value, bytes);
    int choice = rand_r(seed) % 4;
    uint64_t base = choice < 2 ? number : choice == 2 ? 2 : 1ULL << rand_r(seed) % (8 * bytes);
    number = base + rand_r(seed) % 5 - 2;
    memcpy(value, &number, bytes);
}

// Arrays of floats and of flags travel as bytes.
static void change_bytes(ProtobufCBinaryData *bytes, frl_arena *arena, unsigned *seed) {
    size_t size = bytes->len;
    int choice = size < sizeof(float) ? 0 : rand_r(seed) % 4;
    if (choice == 0)
        size = rand_r(seed) % (size + 9);
    uint8_t *data = FRL_NEW(arena, uint8_t, size + 1);
    if (bytes->len)
        memcpy(data, bytes->data, FRL_MIN(size, bytes->len));
    if (choice == 1)
        data[rand_r(seed) % size] = rand_r(seed) % 9;
    else if (choice > 1)
        ((float *)data)[rand_r(seed) % (size / sizeof(float))] = (float)draw_real(seed);
    *bytes = frl_bytes_field(data, size);
}

static void change_string(char **text, unsigned *seed) {
    static const char *const texts[] = {"",
                                        "1",
                                        "2",
                                        "3",
                                        "0",
                                        "01",
                                        "-1",
                                        "99999999999999999999",
                                        "log",
                                        "job.yaml",
                                        "metrics.csv",
                                        "../lock",
                                        "/",
                                        "checkpoint",
                                        "dataset",
                                        "init_from",
                                        "00000000000000000000000000000000",
                                        "11111111111111111111111111111111",
                                        "Kind1",
                                        "fastrl.v1.Jobs",
                                        "fastrl/v1/jobs.proto",
                                        "\x1b[2J%n\n"};
    *text = (char *)texts[rand_r(seed) % FRL_COUNT(texts)];
}

// NOLINTNEXTLINE(misc-no-recursion): the schema has none
static void change_value(const ProtobufCFieldDescriptor *field, void *value, frl_arena *arena,
                         unsigned *seed) {
    const ProtobufCMessageDescriptor *type = field->descriptor;
    switch (field->type) {
    case PROTOBUF_C_TYPE_MESSAGE:
        if (!*(void **)value)
            protobuf_c_message_init(type, *(void **)value = frl_arena_alloc(arena, type->sizeof_message, 1));
        fuzz_change_field(*(void **)value, arena, seed);
        break;
    case PROTOBUF_C_TYPE_STRING: change_string(value, seed); break;
    case PROTOBUF_C_TYPE_BYTES: change_bytes(value, arena, seed); break;
    case PROTOBUF_C_TYPE_DOUBLE: *(double *)value = draw_real(seed); break;
    case PROTOBUF_C_TYPE_FLOAT: *(float *)value = (float)draw_real(seed); break;
    case PROTOBUF_C_TYPE_BOOL: *(protobuf_c_boolean *)value ^= 1; break;
    default: change_integer(value, value_bytes(field->type), seed);
    }
}

// NOLINTNEXTLINE(misc-no-recursion): the schema has none
static void change_list(const ProtobufCFieldDescriptor *field, char **items, size_t *count, frl_arena *arena,
                        unsigned *seed) {
    size_t bytes = value_bytes(field->type);
    size_t chosen = rand_r(seed) % (*count + 1);
    if (*count > 0 && rand_r(seed) % 4 == 0) {
        --*count;
        return;
    }
    char *copy = frl_arena_alloc(arena, *count + 1, bytes);
    if (*count)
        memcpy(copy, *items, *count * bytes);
    *items = copy;
    *count = FRL_MAX(*count, chosen + 1);
    change_value(field, copy + chosen * bytes, arena, seed);
}

// NOLINTNEXTLINE(misc-no-recursion): the schema has none
void fuzz_change_field(ProtobufCMessage *message, frl_arena *arena, unsigned *seed) {
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (type->n_fields == 0)
        return;
    const ProtobufCFieldDescriptor *field = &type->fields[rand_r(seed) % type->n_fields];
    void *quantifier = (char *)message + field->quantifier_offset;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
        uint32_t *present = quantifier;
        if (*present && rand_r(seed) % 8) // another member would mostly be out of turn
            field = protobuf_c_message_descriptor_get_field(type, *present);
        else
            memset((char *)message + field->offset, 0, value_bytes(field->type));
        *present = field->id;
    }
    void *value = (char *)message + field->offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED)
        change_list(field, value, quantifier, arena, seed);
    else if (field->type == PROTOBUF_C_TYPE_MESSAGE && rand_r(seed) % 16 == 0)
        *(void **)value = NULL;
    else
        change_value(field, value, arena, seed);
}
