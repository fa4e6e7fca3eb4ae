#include "core/job/rows/rows.h"

static bool learns_temperature(const frl_settings *s) {
    return s->ent_coef.automatic;
}

static bool has_batch_norm(const frl_settings *s) {
    return s->batch_norm.on;
}

// clang-format off
#define WITH_BATCH_NORM .needed = {has_batch_norm, "batch_norm", "unless batch_norm is true"}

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
    {"n_target_critics", &frl_type_count, FIELD(n_target_critics), .defaults = {{"redq", "2"}},
     FROM(1, FRL_MAX_CRITICS),
     .help = "How many of the critics are drawn for each target, which is the least of their values."},
    {"n_quantiles", &frl_type_count, FIELD(n_quantiles), .defaults = {{"tqc", "25"}},
     FROM(1, FRL_MAX_QUANTILES),
     .help = "Quantiles of the return that each critic gives."},
    {"top_quantiles_to_drop_per_net", &frl_type_count, FIELD(top_quantiles_to_drop_per_net),
     .defaults = {{"tqc", "2"}}, FROM(0, FRL_MAX_QUANTILES),
     .help = "The target leaves out the highest of all the critics' quantiles, this many for each critic."},
    {"batch_norm", &frl_type_bool, FIELD(batch_norm.on), .defaults = {{"crossq", "true"}},
     .help = "Batch renormalisation before every layer of the actor and the critics."},
    {"batch_norm_momentum", &frl_type_number, FIELD(batch_norm.momentum), .defaults = {{"crossq", "0.01"}},
     ABOVE(0, 1), WITH_BATCH_NORM,
     .help = "The share of the way that the running statistics move towards each batch's."},
    {"batch_norm_eps", &frl_type_number, FIELD(batch_norm.epsilon), .defaults = {{"crossq", "0.001"}},
     FROM(1e-12, 1), WITH_BATCH_NORM,
     .help = "Added to each variance."},
    {"renorm_warmup_steps", &frl_type_count, FIELD(batch_norm.warmup_steps), .defaults = {{"crossq", "100000"}},
     FROM(0, FRL_MAX_RENORM_WARMUP_STEPS), WITH_BATCH_NORM,
     .help = "A network's first updates, which normalise by the batch alone."},
};
// clang-format on

const frl_setting_rows frl_soft_rows = {rows, FRL_COUNT(rows)};
