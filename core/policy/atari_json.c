#include "core/policy/atari_json.h"

#include <string.h>

json_t *frl_stickiness_to_json(double action_repeat_probability) {
    return action_repeat_probability < 0 ? json_string("auto") : json_real(action_repeat_probability);
}

json_t *frl_atari_to_json(const frl_atari *atari) {
    if (!atari->on)
        return NULL;
    return json_pack("{si si si sb sb so}", "noop_max", atari->noop_max, "frame_skip", atari->frame_skip,
                     "screen_size", atari->screen_size, "terminal_on_life_loss", atari->terminal_on_life_loss,
                     "clip_reward", atari->clip_reward, "action_repeat_probability",
                     frl_stickiness_to_json(atari->action_repeat_probability));
}

static bool read_stickiness(json_t *json, double *probability) {
    const char *word = json_string_value(json);
    *probability = word ? FRL_OWN_STICKINESS : json_number_value(json);
    return word ? strcmp(word, "auto") == 0 : json_is_number(json) && *probability >= 0 && *probability <= 1;
}

bool frl_atari_from_json(frl_atari *atari, json_t *json) {
    *atari = (frl_atari){0};
    if (!json)
        return true;
    json_int_t noops = 0;
    json_int_t skip = 0;
    json_int_t size = 0;
    int by_life = 0;
    int clips = 0;
    json_t *stickiness = NULL;
    if (json_unpack(json, "{sI sI sI sb sb so !}", "noop_max", &noops, "frame_skip", &skip, "screen_size",
                    &size, "terminal_on_life_loss", &by_life, "clip_reward", &clips,
                    "action_repeat_probability", &stickiness) != 0 ||
        noops < 0 || noops > FRL_MAX_ATARI_NOOPS || skip < 1 || skip > FRL_MAX_ATARI_FRAME_SKIP || size < 1 ||
        size > FRL_MAX_ATARI_SCREEN_SIZE)
        return false;
    *atari = (frl_atari){true, by_life, clips, (int)noops, (int)skip, (int)size, 0};
    return read_stickiness(stickiness, &atari->action_repeat_probability);
}

frl_atari_text frl_atari_text_of(frl_atari atari) {
    frl_atari_text written = {0};
    json_t *json = frl_atari_to_json(&atari);
    // Without memory, the env is given something that it must refuse, rather than no preprocessing.
    if (atari.on && json_dumpb(json, written.text, sizeof written.text - 1, JSON_COMPACT) == 0)
        written = (frl_atari_text){"?"};
    json_decref(json);
    return written;
}
