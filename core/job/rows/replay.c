#include "core/job/rows/rows.h"

// clang-format off
static const frl_setting rows[] = {
    {"buffer_size", &frl_type_count, FIELD(buffer_size), .defaults = {{"off-policy", "1000000"}},
     FROM(1, INT32_MAX), .section = "Replay",
     .help = "Transitions that replay holds, over all envs."},
};
// clang-format on

const frl_setting_rows frl_replay_rows = {rows, FRL_COUNT(rows)};
