#include "tests/fuzz/script.h"

#include "proto/wire.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 48, MOST_YAML_BYTES = 1024 };

bool script_next(const uint8_t **data, size_t *size, script_step *step) {
    step_head head;
    if (*size < sizeof head)
        return false;
    memcpy(&head, *data, sizeof head);
    *step = (script_step){head.kind % STEP_KINDS, head.which, *data + sizeof head,
                          FRL_MIN(head.size, *size - sizeof head)};
    *data += sizeof head + step->size;
    *size -= sizeof head + step->size;
    return true;
}

void script_append(frl_buffer *script, script_step step) {
    step_head head = {step.kind, step.which, step.size};
    frl_buffer_append(script, &head, sizeof head);
    if (head.size)
        frl_buffer_append(script, step.payload, head.size);
}

const frl_method *script_method(const script_step *step) {
    size_t count = 1;
    while (rig_method_at(count))
        count++;
    return rig_method_at(step->which % count);
}

static void *allocate(void *arena, size_t size) {
    return size < 1 << 20 ? frl_arena_alloc(arena, size, 1) : NULL;
}

static void keep(void *arena, void *pointer) {
    (void)arena, (void)pointer;
}

ProtobufCMessage *script_message(const script_step *step, frl_arena *arena) {
    const ProtobufCMessageDescriptor *type = step->kind <= STEP_REMOTE_CALL
                                                 ? rig_request_type(script_method(step))
                                             : step->kind == STEP_SAY ? &fastrl__v1__actor_message__descriptor
                                             : step->kind == STEP_JOIN ? &fastrl__v1__hello__descriptor
                                                                       : NULL;
    ProtobufCAllocator allocator = {allocate, keep, arena};
    return type ? protobuf_c_message_unpack(type, &allocator, step->size, step->payload) : NULL;
}

static bool change_job(ProtobufCMessage *message, frl_arena *arena, unsigned *seed) {
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(message->descriptor, "job_yaml");
    if (!field || rand_r(seed) % 3 == 0)
        return false;
    char **yaml = (char **)((char *)message + field->offset);
    char *copy = FRL_NEW(arena, char, MOST_YAML_BYTES + 1);
    size_t size = strnlen(*yaml, MOST_YAML_BYTES);
    memcpy(copy, *yaml, size);
    copy[fuzz_mutate_text((uint8_t *)copy, size, MOST_YAML_BYTES, rand_r(seed))] = '\0';
    *yaml = copy;
    return true;
}

static void append_changed(frl_buffer *script, script_step step, unsigned *seed) {
    frl_arena arena = {0};
    frl_buffer payload = {0};
    ProtobufCMessage *message = script_message(&step, &arena);
    if (message) {
        if (!change_job(message, &arena, seed))
            fuzz_change_field(message, &arena, seed);
        frl_wire_pack(message, &payload);
    } else {
        step.which = rand_r(seed) % 256;
        for (int i = 2 + rand_r(seed) % 3; i > 0; i--)
            frl_buffer_append(&payload, &(uint8_t){rand_r(seed) % 2 ? rand_r(seed) : '0' + rand_r(seed) % 10},
                              1);
    }
    script_append(script, (script_step){step.kind, step.which, (const uint8_t *)payload.data, payload.size});
    frl_buffer_free(&payload);
    frl_arena_free(&arena);
}

size_t script_mutate(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    script_step steps[MOST_STEPS];
    int count = 0;
    const uint8_t *rest = data;
    for (size_t left = size; count < MOST_STEPS && script_next(&rest, &left, &steps[count]);)
        count++;
    int choice = rand_r(&seed) % 16;
    if (count == 0 || choice == 0)
        return LLVMFuzzerMutate(data, size, capacity);

    frl_buffer script = {0};
    for (int i = 0, chosen = rand_r(&seed) % count; i < count; i++) {
        if (i != chosen || choice >= 9)
            script_append(&script, steps[i]);
        if (i != chosen || choice < 3) // which leaves the step out
            continue;
        if (choice < 9)
            append_changed(&script, steps[i], &seed);
        else if (choice < 12)
            script_append(&script, steps[rand_r(&seed) % count]);
        else
            append_changed(&script, (script_step){rand_r(&seed) % STEP_KINDS, rand_r(&seed) % 256, data, 0},
                           &seed);
    }
    if (script.size > 0 && script.size <= capacity)
        memcpy(data, script.data, size = script.size);
    frl_buffer_free(&script);
    return size;
}
