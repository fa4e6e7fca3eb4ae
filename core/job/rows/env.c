#include "core/job/rows/rows.h"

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
    {"action_bounds", &frl_type_bounds, .defaults = {{"all", "null"}}, FROM(-LARGE, LARGE),
     .help = "Narrows every dimension of a continuous action. SAC needs it where the env gives no bounds."},
};
// clang-format on

const frl_setting_rows frl_env_rows = {rows, FRL_COUNT(rows)};
