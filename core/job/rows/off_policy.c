#include "core/job/rows/rows.h"

static bool adds_noise(const frl_settings *s) {
    return s->noise_type != FRL_NO_NOISE;
}

// clang-format off
static const frl_setting rows[] = {
    {"learning_starts", &frl_type_count, FIELD(learning_starts), .defaults = {{"off-policy", "100"}},
     FROM(0, FRL_MAX_STEPS), .section = "Off-policy learning",
     .help = "Env steps with uniformly random actions before the first update."},
    {"train_freq", &frl_type_frequency, FIELD(train_freq), .defaults = {{"dqn", "4"}, {"off-policy", "1"}},
     FROM(1, FRL_MAX_BATCH_ROWS),
     .help = "Steps of each env between bursts of updates, or episodes of the only env."},
    {"gradient_steps", &frl_type_count_or_all, FIELD(gradient_steps),
     .defaults = {{"redq", "20"}, {"off-policy", "1"}},
     FROM(1, FRL_MAX_REPEATS),
     .help = "Updates in a burst. -1 is one for each env step collected."},
    {"tau", &frl_type_number, FIELD(tau),
     .defaults = {{"dqn", "1"}, {"sac ddpg td3 redq tqc cql iql", "0.005"}}, FROM(0, 1),
     .help = "The share of the way that the target networks move when they are updated."},
    {"target_update_interval", &frl_type_count, FIELD(target_update_interval),
     .defaults = {{"sac redq tqc cql iql", "1"}}, FROM(1, FRL_MAX_REPEATS), IF_TARGETS_MOVE,
     .help = "Updates between moves of the target networks."},
    {"noise_type", &frl_type_word_or_null, FIELD(noise_type), .defaults = {{"off-policy", "null"}},
     .except = "dqn",
     .words = WORDS([FRL_NO_NOISE] = "null", [FRL_NORMAL_NOISE] = "normal",
                    [FRL_ORNSTEIN_UHLENBECK_NOISE] = "ornstein-uhlenbeck"),
     .help = "Noise on the actions while training. Without it, DDPG and TD3 explore only until "
             "`learning_starts`, as in Stable-Baselines3."},
    {"noise_std", &frl_type_number, FIELD(noise_std), .defaults = {{"off-policy", "0.1"}}, .except = "dqn",
     ABOVE(0, LARGE), .needed = {adds_noise, "noise_type", "while noise_type is null"},
     .help = "The noise's sigma, for an action that spans [-1, 1]."},
};
// clang-format on

const frl_setting_rows frl_off_policy_rows = {rows, FRL_COUNT(rows)};
