#include "core/job/rows/rows.h"

// clang-format off
static const frl_setting rows[] = {
    {"dataset", &frl_type_path, FIELD(dataset.source), .defaults = {{"off-policy offline", "null"}},
     .section = "Datasets",
     .help = "A Minari dataset, a D4RL-style HDF5 file, or a run that had `save_dataset`. "
             "Offline algorithms need one; for the others it fills replay before the first step."},
    {"save_dataset", &frl_type_bool, FIELD(save_dataset), .defaults = {{"online", "false"}},
     .help = "Keep every transition that the job collects, as `dataset.safetensors` in the run directory."},
};
// clang-format on

const frl_setting_rows frl_dataset_rows = {rows, FRL_COUNT(rows)};
