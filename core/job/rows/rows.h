// The settings table's rows, a file to a subject, and the shorthand in which they are written.
#pragma once

#include "core/env/spec.h"
#include "core/job/setting_types.h"

#define FIELD(member) .offset = offsetof(frl_settings, member), .size = sizeof(((frl_settings *)NULL)->member)
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FROM(lowest, highest) .range = {lowest, highest, false}
#define ABOVE(too_low, highest) .range = {too_low, highest, true}
#define LARGE FRL_MAX_SETTING_MAGNITUDE

static inline bool frl_has_baseline(const frl_settings *s) {
    return s->baseline;
}

static inline bool frl_moves_targets(const frl_settings *s) {
    return s->tau > 0;
}
#define IF_TARGETS_MOVE .needed = {frl_moves_targets, "tau", "while tau is 0"}

static inline bool frl_is_python(const frl_settings *s) {
    return frl_env_kind_of(s->env) == FRL_ENV_PYTHON;
}
#define IF_PYTHON .needed = {frl_is_python, "env", "unless env begins with gym: or python:"}

typedef struct {
    const frl_setting *rows;
    int count;
} frl_setting_rows;

extern const frl_setting_rows frl_job_rows;
extern const frl_setting_rows frl_networks_rows;
extern const frl_setting_rows frl_images_rows;
extern const frl_setting_rows frl_recurrence_rows;
extern const frl_setting_rows frl_learning_rows;
extern const frl_setting_rows frl_on_policy_rows;
extern const frl_setting_rows frl_off_policy_rows;
extern const frl_setting_rows frl_dqn_td3_rows;
extern const frl_setting_rows frl_soft_rows;
extern const frl_setting_rows frl_sde_rows;
extern const frl_setting_rows frl_offline_rows;
extern const frl_setting_rows frl_replay_rows;
extern const frl_setting_rows frl_dataset_rows;
extern const frl_setting_rows frl_env_rows;
extern const frl_setting_rows frl_atari_rows;
extern const frl_setting_rows frl_running_rows;
extern const frl_setting_rows frl_saving_rows;
