#include "client/actor/actor.h"

#include "core/base/utf8.h"
#include "proto/messages.h"

bool frl_actor_describe(frl_env_catalog catalog, const char *env_id, frl_buffer *out, frl_error *error) {
    Fastrl__V1__Description description = FASTRL__V1__DESCRIPTION__INIT;
    description.protocol_version = FRL_PROTOCOL_VERSION;

    frl_spaces spaces;
    frl_spaces_message spaces_message;
    Fastrl__V1__Error error_message;
    const frl_env_type *type = frl_env_find(catalog, env_id, error);
    frl_env *env = type ? frl_env_create(type, 1, error) : NULL;
    bool described = env != NULL;
    if (described) {
        spaces = env->spaces;
        description.slot_bytes = env->slot_bytes;
        frl_env_destroy(env);
        frl_spaces_to_message(&spaces, &spaces_message);
        description.spaces = &spaces_message.message;
        description.expensive = type->expensive;
        if (type->simulator) {
            description.simulator = (char *)type->simulator;
            description.simulator_version = (char *)type->simulator_version();
        }
    } else {
        frl_utf8_repair_in_place(error->message);
        error_message = frl_error_to_message(error);
        description.error = &error_message;
    }

    uint8_t *packed = frl_buffer_extend(out, fastrl__v1__description__get_packed_size(&description));
    if (!packed)
        return frl_fail(error, FRL_NO_MEMORY, "no memory to describe %s", env_id);
    fastrl__v1__description__pack(&description, packed);
    return described;
}
