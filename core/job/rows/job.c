#include "core/job/rows/rows.h"

// clang-format off
static const frl_setting rows[] = {
    {"algo", &frl_type_algorithm, FIELD(algo), .defaults = {{"all", NULL}}, .section = "The job",
     .help = "The algorithm. Required."},
    {"env", &frl_type_text, FIELD(env), .defaults = {{"all", NULL}},
     .help = "The environment, as `fastrl-client envs` lists it. Required."},
    {"preset", &frl_type_preset, .defaults = {{"all", NULL}},
     .help = "Settings to start from, in place of the defaults."},
    {"steps", &frl_type_count, FIELD(steps), .defaults = {{"all", "100000"}}, FROM(1, FRL_MAX_STEPS),
     .alias = "n_timesteps",
     .help = "Env steps to train for, over all envs. Rounded up to whole rollouts or bursts. "
             "Offline, here and wherever steps are counted, a step is one update."},
    {"seed", &frl_type_count, FIELD(seed), .defaults = {{"all", "0"}}, FROM(0, FRL_MAX_SEED),
     .help = "The source of every random stream."},
    {"n_envs", &frl_type_count, FIELD(n_envs), .defaults = {{"online", "1"}}, FROM(1, FRL_MAX_SLOTS),
     .help = "Copies of the env that step side by side."},
};
// clang-format on

const frl_setting_rows frl_job_rows = {rows, FRL_COUNT(rows)};
