#include "core/job/rows/rows.h"

static bool epsilon_changes(const frl_settings *s) {
    return s->exploration_fraction > 0;
}

static bool smooths_targets(const frl_settings *s) {
    return s->target_policy_noise > 0;
}

// clang-format off
static const frl_setting rows[] = {
    {"exploration_fraction", &frl_type_number, FIELD(exploration_fraction), .defaults = {{"dqn", "0.1"}},
     FROM(0, 1), .section = "DQN",
     .help = "The share of `steps` over which epsilon, the chance of a random action, moves to its final value."},
    {"exploration_initial_eps", &frl_type_number, FIELD(exploration_initial_eps), .defaults = {{"dqn", "1"}},
     FROM(0, 1), .needed = {epsilon_changes, "exploration_fraction", "while exploration_fraction is 0"},
     .help = "Epsilon at the first step."},
    {"exploration_final_eps", &frl_type_number, FIELD(exploration_final_eps), .defaults = {{"dqn", "0.05"}},
     FROM(0, 1),
     .help = "Epsilon after `exploration_fraction` of the steps."},
    {"target_update_interval", &frl_type_count, FIELD(target_update_interval), .defaults = {{"dqn", "10000"}},
     FROM(1, INT32_MAX), IF_TARGETS_MOVE,
     .help = "Env steps, over all envs, between moves of the target network."},
    {"td_loss", &frl_type_word, FIELD(td_loss), .defaults = {{"dqn", "huber"}},
     .words = WORDS([FRL_HUBER_LOSS] = "huber", [FRL_SQUARED_LOSS] = "mse"),
     .help = "The loss on the TD error. `huber` is half its square up to 1 and linear beyond; `mse` is its square."},
    {"max_grad_norm", &frl_type_number_or_null, FIELD(max_grad_norm), .defaults = {{"dqn", "10"}},
     ABOVE(0, LARGE),
     .help = "A longer gradient is scaled down to this norm. `null` leaves it as it is."},
    {"double_q", &frl_type_bool, FIELD(double_q), .defaults = {{"dqn", "false"}},
     .help = "The online network picks the next action, and the target network only values it."},
    {"dueling", &frl_type_bool, FIELD(dueling), .defaults = {{"dqn", "false"}},
     .help = "Learn a state value and action advantages, each with its own copy of the last hidden layer."},

    {"target_policy_noise", &frl_type_number, FIELD(target_policy_noise), .defaults = {{"td3", "0.2"}},
     FROM(0, LARGE), .section = "TD3",
     .help = "The standard deviation of the noise on the target's action, which spans [-1, 1]."},
    {"target_noise_clip", &frl_type_number, FIELD(target_noise_clip), .defaults = {{"td3", "0.5"}},
     ABOVE(0, LARGE), .needed = {smooths_targets, "target_policy_noise", "while target_policy_noise is 0"},
     .help = "The largest magnitude of that noise."},
};
// clang-format on

const frl_setting_rows frl_dqn_td3_rows = {rows, FRL_COUNT(rows)};
