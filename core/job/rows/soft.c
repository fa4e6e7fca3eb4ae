#include "core/job/rows/rows.h"

static bool learns_temperature(const frl_settings *s) {
    return s->ent_coef.automatic;
}

// clang-format off
static const frl_setting rows[] = {
    {"ent_coef", &frl_type_learned_number, FIELD(ent_coef),
     .defaults = {{"sac redq tqc crossq cql", "auto"}}, FROM(0, LARGE),
     .section = "SAC and its relatives",
     .help = "The temperature. `auto` learns it from 1, and `auto_0.1` from 0.1."},
    {"target_entropy", &frl_type_number_or_auto, FIELD(target_entropy),
     .defaults = {{"sac redq tqc crossq cql", "auto"}},
     FROM(-LARGE, LARGE), .needed = {learns_temperature, "ent_coef", "unless ent_coef is auto"},
     .help = "The entropy that a learned temperature aims for. `auto` is minus the size of an action."},
    {"ent_coef_learning_rate", &frl_type_schedule_or_null, FIELD(ent_coef_learning_rate),
     .defaults = {{"sac redq tqc crossq cql", "null"}}, ABOVE(0, LARGE),
     .needed = {learns_temperature, "ent_coef", "unless ent_coef is auto"},
     .help = "A learned temperature's step size, where it differs from `learning_rate`."},
};
// clang-format on

const frl_setting_rows frl_soft_rows = {rows, FRL_COUNT(rows)};
