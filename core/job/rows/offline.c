#include "core/job/rows/rows.h"

static bool has_multiplier(const frl_settings *s) {
    return s->with_lagrange;
}

// clang-format off
static const frl_setting rows[] = {
    {"expectile", &frl_type_number, FIELD(expectile), .defaults = {{"iql", "0.7"}}, ABOVE(0, 1),
     .alias = "iql_tau", .section = "Offline learning",
     .help = "Where V lies among the values of the dataset's actions, from their mean (0.5) to their best (1)."},
    {"temperature", &frl_type_number, FIELD(temperature), .defaults = {{"iql", "3"}}, FROM(0, LARGE),
     .alias = "beta",
     .help = "The inverse temperature: an action is cloned with weight exp(`temperature` x its advantage)."},
    {"max_weight", &frl_type_number, FIELD(max_weight), .defaults = {{"iql", "100"}}, ABOVE(0, LARGE),
     .help = "The greatest weight with which an action is cloned."},
    {"min_q_weight", &frl_type_number, FIELD(min_q_weight), .defaults = {{"cql", "5"}}, ABOVE(0, LARGE),
     .alias = "cql_alpha",
     .help = "Weight of the conservative penalty, against the squared Bellman error."},
    {"num_random", &frl_type_count, FIELD(num_random), .defaults = {{"cql", "10"}},
     FROM(1, FRL_MAX_SAMPLED_ACTIONS), .alias = "cql_n_actions",
     .help = "Actions per row that the penalty draws from each of its three distributions."},
    {"with_lagrange", &frl_type_bool, FIELD(with_lagrange), .defaults = {{"cql", "false"}},
     .help = "Learn a multiplier of the penalty that holds it at `lagrange_thresh`."},
    {"lagrange_thresh", &frl_type_number, FIELD(lagrange_thresh), .defaults = {{"cql", "5"}},
     FROM(-LARGE, LARGE), .needed = {has_multiplier, "with_lagrange", "unless with_lagrange is true"},
     .help = "The penalty, `min_q_weight` included, above which its multiplier rises."},
    {"deterministic_backup", &frl_type_bool, FIELD(deterministic_backup), .defaults = {{"cql", "true"}},
     .help = "Leave the entropy bonus out of the Bellman target."},
};
// clang-format on

const frl_setting_rows frl_offline_rows = {rows, FRL_COUNT(rows)};
