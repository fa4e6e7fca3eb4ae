// The time limit is "auto" for the env's own and "none" for no limit, as in a job file.
#include "core/policy/atari_json.h"
#include "core/policy/json.h"
#include "core/policy/layout.h"

#include <string.h>

json_t *frl_time_limit_to_json(int max_episode_steps) {
    if (max_episode_steps > 0)
        return json_integer(max_episode_steps);
    return json_string(max_episode_steps == FRL_OWN_TIME_LIMIT ? "auto" : "none");
}

json_t *frl_transforms_to_json(const frl_transforms *transforms) {
    return json_pack(
        "{so si si so*}", "max_episode_steps", frl_time_limit_to_json(transforms->max_episode_steps),
        "action_repeat", FRL_MAX(transforms->action_repeat, 1), "frame_stack",
        FRL_MAX(transforms->frame_stack, 1), "atari_wrapper", frl_atari_to_json(&transforms->atari));
}

static bool read_count(json_t *json, int most, int *count) {
    json_int_t value = json_integer_value(json);
    if (value < 1 || value > most)
        return false;
    *count = (int)value;
    return true;
}

static bool read_time_limit(json_t *json, int *limit) {
    const char *word = json_string_value(json);
    if (!word)
        return read_count(json, INT32_MAX, limit);
    *limit = strcmp(word, "none") == 0 ? FRL_NO_TIME_LIMIT : FRL_OWN_TIME_LIMIT;
    return *limit == FRL_NO_TIME_LIMIT || strcmp(word, "auto") == 0;
}

bool frl_transforms_from_json(frl_transforms *transforms, json_t *json, const frl_spaces *spaces,
                              frl_error *error) {
    bool fine =
        read_time_limit(json_object_get(json, "max_episode_steps"), &transforms->max_episode_steps) &&
        read_count(json_object_get(json, "action_repeat"), FRL_MAX_ACTION_REPEAT,
                   &transforms->action_repeat) &&
        read_count(json_object_get(json, "frame_stack"), FRL_MAX_FRAME_STACK, &transforms->frame_stack) &&
        frl_atari_from_json(&transforms->atari, json_object_get(json, "atari_wrapper")) &&
        frl_spaces_hold_frames(spaces, transforms->frame_stack);
    return fine || frl_fail(error, FRL_BAD_INPUT, "its transforms are malformed");
}
