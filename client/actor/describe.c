#include "client/actor/describe.h"

#include "client/actor/actor.h"
#include "core/base/utf8.h"
#include "core/env/evaluate.h"

static bool describe_error(frl_description *out) {
    frl_utf8_repair_in_place(out->error.message);
    out->error_message = frl_error_to_message(&out->error);
    out->message.error = &out->error_message;
    return false;
}

bool frl_description_make(const frl_env_type *type, frl_description *out) {
    Fastrl__V1__Description *message = &out->message;
    fastrl__v1__description__init(message);
    message->protocol_version = FRL_PROTOCOL_VERSION;

    bool hashed = type && (!type->model_hash || type->model_hash(type, &message->model_hash, &out->error));
    frl_env *env = hashed ? frl_env_create(type, 1, &out->error) : NULL;
    if (!env)
        return describe_error(out);
    message->control_seconds = env->control_seconds;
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

// Points into itself.
typedef struct {
    frl_evaluation scores[FRL_BASELINES];
    frl_evaluation_message evaluations[FRL_BASELINES];
    Fastrl__V1__Baseline items[FRL_BASELINES], *list[FRL_BASELINES];
} baselines;

static bool add_baselines(const frl_env_type *type, baselines *played, frl_description *out) {
    static const char *const NAMES[] = {[FRL_ZERO_ACTIONS] = "zero", [FRL_RANDOM_ACTIONS] = "random"};
    frl_evaluation_config config = {type, .episodes = FRL_BASELINE_EPISODES,
                                    .max_steps = FRL_MAX_BASELINE_STEPS};
    for (frl_baseline i = 0; i < FRL_BASELINES; i++) {
        if (!frl_evaluate_baseline(&config, i, FRL_MAX_BASELINE_SECONDS, &played->scores[i], &out->error)) {
            frl_error_prefix(&out->error, "with %s actions", NAMES[i]);
            return describe_error(out);
        }
        frl_evaluation_to_message(&played->scores[i], &played->evaluations[i]);
        fastrl__v1__baseline__init(played->list[i] = &played->items[i]);
        played->items[i].actions = (char *)NAMES[i];
        played->items[i].evaluation = &played->evaluations[i].message;
    }
    out->message.baselines = played->list;
    out->message.n_baselines = FRL_BASELINES;
    return true;
}

bool frl_actor_describe(const frl_env_type *type, bool with_baselines, frl_buffer *out, frl_error *error) {
    baselines played;
    frl_description description;
    if (!type)
        description.error = *error;
    bool described = frl_description_make(type, &description) &&
                     (!with_baselines || add_baselines(type, &played, &description));
    if (!described)
        *error = description.error;
    uint8_t *packed = frl_buffer_extend(out, fastrl__v1__description__get_packed_size(&description.message));
    if (packed)
        fastrl__v1__description__pack(&description.message, packed);
    return packed ? described : frl_fail(error, FRL_NO_MEMORY, "no memory to describe the env");
}
