#include "core/job/rows/rows.h"

static bool uses_sde(const frl_settings *s) {
    return s->sde.on;
}

static bool uses_sde_and_warms_up(const frl_settings *s) {
    return s->sde.on && s->learning_starts > 0;
}

// clang-format off
#define SOFT "sac redq tqc crossq"
#define WITH_SDE .needed = {uses_sde, "use_sde", "without use_sde"}

static const frl_setting rows[] = {
    {"use_sde", &frl_type_bool, FIELD(sde.on), .defaults = {{"on-policy " SOFT, "false"}},
     .section = "State-dependent exploration (gSDE)",
     .help = "Explore with a random function of the state that is held for some steps, instead of fresh noise. "
             "For continuous actions."},
    {"sde_sample_freq", &frl_type_count_or_all, FIELD(sde.sample_freq), .defaults = {{"on-policy " SOFT, "-1"}},
     FROM(1, FRL_MAX_BATCH_ROWS), WITH_SDE,
     .help = "The most steps for which an env holds its noise. It is always new after `n_steps` or "
             "`train_freq`, and -1 waits for that."},
    {"use_expln", &frl_type_bool, FIELD(sde.use_expln), .defaults = {{"on-policy " SOFT, "false"}}, WITH_SDE,
     .help = "Let standard deviations above 1 grow as a logarithm of their parameter."},
    {"full_std", &frl_type_bool, FIELD(sde.full_std), .defaults = {{"on-policy", "true"}}, WITH_SDE,
     .help = "Learn a standard deviation for each feature and action dimension, instead of one per feature."},
    {"squash_output", &frl_type_bool, FIELD(sde.squash_output), .defaults = {{"on-policy", "false"}}, WITH_SDE,
     .help = "Keep actions inside their bounds with a tanh, instead of by clipping."},
    {"log_std_init", &frl_type_number, FIELD(log_std_init), .defaults = {{SOFT, "-3"}}, FROM(-20, 20), WITH_SDE,
     .help = "The first log standard deviation of the noise matrix."},
    {"clip_mean", &frl_type_number, FIELD(sde.clip_mean), .defaults = {{SOFT, "2"}}, FROM(0, LARGE), WITH_SDE,
     .help = "The bound on the mean before the tanh. 0 leaves it free."},
    {"use_sde_at_warmup", &frl_type_bool, FIELD(sde.at_warmup), .defaults = {{SOFT, "false"}},
     .needed = {uses_sde_and_warms_up, "use_sde", "without use_sde and a learning_starts above 0"},
     .help = "Until `learning_starts`, explore with the untrained policy instead of uniformly."},
};
// clang-format on

const frl_setting_rows frl_sde_rows = {rows, FRL_COUNT(rows)};
