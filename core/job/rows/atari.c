#include "core/job/rows/rows.h"
#include "core/policy/atari_json.h"

#include <strings.h>

static bool parse_wrapper(const frl_setting *row, const frl_yaml *node, frl_settings *s, frl_error *error) {
    s->transforms.atari.on = true;
    return node->kind == FRL_YAML_MAPPING || frl_type_bool.parse(row, node, s, error);
}

// While it is on, its parts fill the mapping.
static json_t *wrapper_to_json(const frl_setting *row, const frl_settings *s) {
    (void)row;
    return s->transforms.atari.on ? json_object() : json_false();
}

static bool parse_stickiness(const frl_setting *row, const frl_yaml *node, frl_settings *s,
                             frl_error *error) {
    s->transforms.atari.action_repeat_probability = FRL_OWN_STICKINESS;
    return strcasecmp(node->text, "auto") == 0 || frl_type_number.parse(row, node, s, error);
}

static json_t *stickiness_to_json(const frl_setting *row, const frl_settings *s) {
    (void)row;
    return frl_stickiness_to_json(s->transforms.atari.action_repeat_probability);
}

static const frl_setting_type wrapper = {parse_wrapper, wrapper_to_json,
                                         "true, false or a mapping of its parts", true};
static const frl_setting_type stickiness = {parse_stickiness, stickiness_to_json, "auto or a number RANGE",
                                            false};

static bool is_on(const frl_settings *s) {
    return s->transforms.atari.on;
}
#define IF_ON .needed = {is_on, "atari_wrapper", "unless atari_wrapper is true"}

// clang-format off
static const frl_setting rows[] = {
    {"atari_wrapper", &wrapper, FIELD(transforms.atari.on), .defaults = {{"all", "false"}}, IF_PYTHON,
     .section = "Atari",
     .help = "Preprocess a game of ale-py as Stable-Baselines3's AtariWrapper does. A mapping turns it on."},
    {"atari_wrapper.noop_max", &frl_type_count, FIELD(transforms.atari.noop_max), .defaults = {{"all", "30"}},
     FROM(0, FRL_MAX_ATARI_NOOPS), IF_ON,
     .help = "A game begins with a random number of idle frames, up to this many."},
    {"atari_wrapper.frame_skip", &frl_type_count, FIELD(transforms.atari.frame_skip),
     .defaults = {{"all", "4"}}, FROM(1, FRL_MAX_ATARI_FRAME_SKIP), IF_ON,
     .help = "Frames of the game in one step, whatever the env's id says. The last two make the observation."},
    {"atari_wrapper.screen_size", &frl_type_count, FIELD(transforms.atari.screen_size),
     .defaults = {{"all", "84"}}, FROM(1, FRL_MAX_ATARI_SCREEN_SIZE), IF_ON,
     .help = "The height and width of the grey observation."},
    {"atari_wrapper.terminal_on_life_loss", &frl_type_bool, FIELD(transforms.atari.terminal_on_life_loss),
     .defaults = {{"all", "true"}}, IF_ON,
     .help = "To the learner, each life is an episode. Reported episodes stay whole games."},
    {"atari_wrapper.clip_reward", &frl_type_bool, FIELD(transforms.atari.clip_reward),
     .defaults = {{"all", "true"}}, IF_ON,
     .help = "The learner gets the sign of a step's points. Reported returns stay the game's score."},
    {"atari_wrapper.action_repeat_probability", &stickiness, FIELD(transforms.atari.action_repeat_probability),
     .defaults = {{"all", "auto"}}, FROM(0, 1), IF_ON,
     .help = "Sticky actions: the chance that a frame keeps the action of the frame before. "
             "auto is the env's own: 0.25 for -v5 and -v0, and 0 for -v4."},
};
// clang-format on

const frl_setting_rows frl_atari_rows = {rows, FRL_COUNT(rows)};
