#include "core/job/rows/rows.h"
#include "core/policy/json.h"

#include <strings.h>

// Null is refused: to Gymnasium it means the env's own limit, and to most readers no limit.
static bool parse_time_limit(const frl_setting *row, const frl_yaml *node, frl_settings *s,
                             frl_error *error) {
    double value = 1;
    bool unlimited = strcasecmp(node->text, "none") == 0 || (frl_yaml_number(node, &value) && value == 0);
    s->transforms.max_episode_steps = FRL_NO_TIME_LIMIT;
    return unlimited || frl_type_count_or_auto.parse(row, node, s, error);
}

static json_t *time_limit_to_json(const frl_setting *row, const frl_settings *s) {
    (void)row;
    return frl_time_limit_to_json(s->transforms.max_episode_steps);
}

static bool parse_clip(const frl_setting *row, const frl_yaml *node, frl_settings *s, frl_error *error) {
    double bound = 0;
    if (!frl_yaml_number(node, &bound))
        return frl_type_bounds.parse(row, node, s, error);
    s->reward_clip.given = true;
    s->reward_clip.low = -bound;
    s->reward_clip.high = bound;
    return (bound <= row->range.max && (float)bound > 0) || frl_setting_refuse(row, node, NULL, error);
}

static json_t *clip_to_json(const frl_setting *row, const frl_settings *s) {
    return frl_type_bounds.to_json(row, s);
}

static const frl_setting_type time_limit = {parse_time_limit, time_limit_to_json,
                                            "auto, none (or 0), or a whole number RANGE", false};
static const frl_setting_type clip = {parse_clip, clip_to_json,
                                      "null, a bound above 0, or [low, high], each RANGE", false};

static bool normalizes_observations(const frl_settings *s) {
    return s->normalize.norm_obs;
}

static bool normalizes_rewards(const frl_settings *s) {
    return s->normalize.norm_reward;
}

// clang-format off
static const frl_setting rows[] = {
    {"normalize", &frl_type_normalize, .defaults = {{"all", "false"}},
     .section = "Observations, rewards and actions",
     .help = "Scale observations and rewards by running statistics. "
             "A mapping turns on what it does not turn off."},
    {"normalize.norm_obs", &frl_type_bool, FIELD(normalize.norm_obs), .defaults = {{"all", NULL}},
     .help = "Standardise observations."},
    {"normalize.norm_reward", &frl_type_bool, FIELD(normalize.norm_reward),
     .defaults = {{"online cql iql", NULL}},
     .help = "Divide rewards by the standard deviation of the discounted return."},
    {"normalize.clip_obs", &frl_type_number, FIELD(normalize.clip_obs), .defaults = {{"all", "10"}},
     ABOVE(0, LARGE),
     .needed = {normalizes_observations, "normalize.norm_obs", "unless normalize.norm_obs is true"},
     .help = "The largest magnitude of a normalised observation."},
    {"normalize.clip_reward", &frl_type_number, FIELD(normalize.clip_reward),
     .defaults = {{"online cql iql", "10"}}, ABOVE(0, LARGE),
     .needed = {normalizes_rewards, "normalize.norm_reward", "unless normalize.norm_reward is true"},
     .help = "The largest magnitude of a normalised reward."},
    {"reward_scale", &frl_type_number, FIELD(reward_scale), .defaults = {{"online cql iql", "1"}},
     ABOVE(0, LARGE),
     .help = "Multiplies the rewards that the learner gets. Reported returns stay the env's own."},
    {"reward_clip", &clip, FIELD(reward_clip), .defaults = {{"online cql iql", "null"}}, FROM(-LARGE, LARGE),
     .help = "Bounds the learner's rewards, after reward_scale and before normalize. X is [-X, X]."},
    {"max_episode_steps", &time_limit, FIELD(transforms.max_episode_steps), .defaults = {{"all", "auto"}},
     FROM(1, INT32_MAX),
     .help = "Truncates an episode after this many of the env's own steps. auto is the env's limit."},
    {"action_repeat", &frl_type_count, FIELD(transforms.action_repeat), .defaults = {{"all", "1"}},
     FROM(1, FRL_MAX_ACTION_REPEAT),
     .help = "Holds each action for this many of the env's own steps, which then count as one."},
    {"frame_stack", &frl_type_count, FIELD(transforms.frame_stack), .defaults = {{"all", "1"}},
     FROM(1, FRL_MAX_FRAME_STACK),
     .help = "The policy sees this many of the latest observations, with zeros before an episode's start."},
    {"action_bounds", &frl_type_bounds, FIELD(action_bounds), .defaults = {{"all", "null"}},
     FROM(-LARGE, LARGE),
     .help = "Narrows every dimension of a continuous action. SAC needs it where the env gives no bounds."},
};
// clang-format on

const frl_setting_rows frl_env_rows = {rows, FRL_COUNT(rows)};
