// The names in a dataset file, which its reader and its writer share.
#pragma once

#include "core/format/dataset.h"
#include "core/format/safetensors.h"

// The narrowest type comes last, so that all are aligned. Image i is FRL_DATASET_IMAGES + i.
enum {
    FRL_DATASET_OBSERVATIONS,
    FRL_DATASET_ACTIONS,
    FRL_DATASET_REWARDS,
    FRL_DATASET_LENGTHS,
    FRL_DATASET_TERMINATED,
    FRL_DATASET_IMAGES,
    FRL_DATASET_MOST_ARRAYS = FRL_DATASET_IMAGES + FRL_MAX_IMAGES,
};

// The name, type and shape that the array has in a dataset of these sizes.
frl_stored_tensor frl_dataset_array(const frl_dataset_summary *summary, int array);

static inline int frl_dataset_arrays(const frl_dataset_summary *summary) {
    return FRL_DATASET_IMAGES + summary->images.count;
}

// The value of the metadata `action_kind`.
const char *frl_dataset_action_word(frl_dataset_actions kind);
