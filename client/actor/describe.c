#include "client/actor/describe.h"

#include "client/actor/actor.h"
#include "core/base/utf8.h"

bool frl_description_make(const frl_env_type *type, frl_description *out) {
    Fastrl__V1__Description *message = &out->message;
    fastrl__v1__description__init(message);
    message->protocol_version = FRL_PROTOCOL_VERSION;

    bool hashed = type && (!type->model_hash || type->model_hash(type, &message->model_hash, &out->error));
    frl_env *env = hashed ? frl_env_create(type, 1, &out->error) : NULL;
    if (!env) {
        frl_utf8_repair_in_place(out->error.message);
        out->error_message = frl_error_to_message(&out->error);
        message->error = &out->error_message;
        return false;
    }
    out->spaces = env->spaces;
    message->slot_bytes = env->slot_bytes;
    frl_env_destroy(env);
    frl_spaces_to_message(&out->spaces, &out->spaces_message);
    message->spaces = &out->spaces_message.message;
    message->expensive = type->expensive;
    message->unsaveable = type->unsaveable;
    if (type->simulator) {
        message->simulator = (char *)type->simulator;
        message->simulator_version = (char *)type->simulator_version();
    }
    return true;
}

bool frl_actor_describe(const frl_env_type *type, frl_buffer *out, frl_error *error) {
    frl_description description;
    if (!type)
        description.error = *error;
    bool described = frl_description_make(type, &description);
    if (!described)
        *error = description.error;
    uint8_t *packed = frl_buffer_extend(out, fastrl__v1__description__get_packed_size(&description.message));
    if (packed)
        fastrl__v1__description__pack(&description.message, packed);
    return packed ? described : frl_fail(error, FRL_NO_MEMORY, "no memory to describe the env");
}
