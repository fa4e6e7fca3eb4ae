#include "core/job/rows/rows.h"

// clang-format off
static const frl_setting rows[] = {
    {"checkpoint_every", &frl_type_any_count_or_auto, FIELD(checkpoint_every), .defaults = {{"all", "auto"}},
     FROM(0, FRL_MAX_STEPS), .section = "Checkpoints",
     .help = "Steps between checkpoints. `auto` takes one a minute, and 0 only those of a pause and of the end."},
    {"keep_checkpoints", &frl_type_count, FIELD(keep_checkpoints), .defaults = {{"all", "2"}},
     FROM(1, FRL_MAX_KEPT_CHECKPOINTS),
     .help = "Older ones are removed. With 1, a damaged checkpoint has none to fall back on."},
    {"final_checkpoint", &frl_type_bool, FIELD(final_checkpoint), .defaults = {{"all", "true"}},
     .help = "Leave a checkpoint at the end, from which the job can be extended. "
             "`false` removes all checkpoints when the job succeeds."},
    {"init_from", &frl_type_path, FIELD(init_from), .defaults = {{"all", "null"}},
     .help = "A policy file, or a run directory, whose weights and normaliser the job starts with."},
};
// clang-format on

const frl_setting_rows frl_saving_rows = {rows, FRL_COUNT(rows)};
