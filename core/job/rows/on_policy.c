#include "core/job/rows/rows.h"

// clang-format off
static const frl_setting rows[] = {
    {"n_steps", &frl_type_count, FIELD(n_steps), .defaults = {{"ppo", "2048"}},
     FROM(1, FRL_MAX_BATCH_ROWS),
     .section = "On-policy learning",
     .help = "Steps of each env in one rollout."},
    {"n_epochs", &frl_type_count, FIELD(n_epochs), .defaults = {{"ppo", "10"}}, FROM(1, FRL_MAX_REPEATS),
     .help = "Passes over each rollout."},
    {"gae_lambda", &frl_type_number, FIELD(gae_lambda), .defaults = {{"ppo", "0.95"}}, FROM(0, 1),
     .help = "The advantage estimate, from one-step (0) to Monte Carlo (1)."},
    {"clip_range", &frl_type_schedule, FIELD(clip_range), .defaults = {{"ppo", "0.2"}},
     ABOVE(0, LARGE),
     .help = "How far from 1 the probability ratio may move before it is clipped."},
    {"normalize_advantage", &frl_type_bool, FIELD(normalize_advantage), .defaults = {{"ppo", "true"}},
     .help = "Standardise the advantages of each minibatch."},
    {"ent_coef", &frl_type_fixed_number, FIELD(ent_coef), .defaults = {{"on-policy", "0"}},
     FROM(-LARGE, LARGE),
     .help = "Weight of the entropy bonus."},
    {"vf_coef", &frl_type_number, FIELD(vf_coef), .defaults = {{"on-policy", "0.5"}}, FROM(0, LARGE),
     .help = "Weight of the value loss."},
    {"max_grad_norm", &frl_type_number, FIELD(max_grad_norm), .defaults = {{"ppo", "0.5"}},
     ABOVE(0, LARGE),
     .help = "A longer gradient is scaled down to this norm."},
};
// clang-format on

const frl_setting_rows frl_on_policy_rows = {rows, FRL_COUNT(rows)};
