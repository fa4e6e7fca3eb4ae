#include "core/job/rows/rows.h"

// clang-format off
static const frl_setting rows[] = {
    {"learning_rate", &frl_type_schedule, FIELD(learning_rate),
     .defaults = {{"a2c", "7e-4"}, {"dqn cql", "1e-4"}, {"reinforce ddpg td3 crossq", "1e-3"},
                  {"iql", "cos_3e-4"}, {"all", "3e-4"}},
     FROM(0, LARGE),
     .section = "Learning",
     .help = "The optimiser's step size. `lin_3e-4` falls linearly to zero over `steps`, and `cos_3e-4` as a cosine."},
    {"qf_learning_rate", &frl_type_schedule_or_null, FIELD(qf_learning_rate),
     .defaults = {{"sac ddpg td3 redq tqc crossq", "null"}, {"cql iql", "3e-4"}}, ABOVE(0, LARGE),
     .help = "The critics' step size, where it differs from `learning_rate`."},
    {"policy_delay", &frl_type_count, FIELD(policy_delay),
     .defaults = {{"td3", "2"}, {"crossq", "3"}, {"redq", "20"}, {"sac ddpg tqc", "1"}}, FROM(1, FRL_MAX_REPEATS),
     .help = "Updates of the critics for each update of the actor."},
    {"gamma", &frl_type_number, FIELD(gamma), .defaults = {{"online cql iql", "0.99"}}, FROM(0, 1),
     .help = "The discount."},
    {"batch_size", &frl_type_count, FIELD(batch_size),
     .defaults = {{"ppo", "64"}, {"dqn", "32"}, {"off-policy offline", "256"}}, FROM(1, FRL_MAX_BATCH_ROWS),
     .by_policy = {{"ppo", "Lstm", "128"}},
     .help = "Rows in one update."},
};
// clang-format on

const frl_setting_rows frl_learning_rows = {rows, FRL_COUNT(rows)};
