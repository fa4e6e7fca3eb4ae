// The names in a dataset file, which its reader and its writer share.
#pragma once

#include "core/format/dataset.h"
#include "core/format/safetensors.h"

// In the order in which they are written: the narrowest type last, so that all are aligned.
enum {
    FRL_DATASET_OBSERVATIONS,
    FRL_DATASET_ACTIONS,
    FRL_DATASET_REWARDS,
    FRL_DATASET_LENGTHS,
    FRL_DATASET_TERMINATED,
    FRL_DATASET_ARRAYS,
};

// The name, type and shape that the array has in a dataset of these sizes.
frl_stored_tensor frl_dataset_array(const frl_dataset_summary *summary, int array);

// The value of the metadata `action_kind`.
const char *frl_dataset_action_word(frl_dataset_actions kind);
