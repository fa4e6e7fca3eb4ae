// The numbers of a dataset, whatever it was converted from. Failures are FRL_BAD_INPUT, and name the episode,
// the step and the field.
#pragma once

#include "core/env/spaces.h"
#include "core/format/dataset.h"

// A check in progress. Start it zeroed, apart from the first two fields.
typedef struct {
    const frl_dataset *dataset;
    const frl_spaces *spaces; // NULL checks only that the numbers are finite

    frl_dataset_episode episode;
    int64_t step; // the next to be checked in it
    double total_reward;
    uint64_t hash; // of the steps so far, whatever file they came in. Run directories keep it
    bool finished;
} frl_dataset_checker;

// Checks the next few megabytes.
bool frl_dataset_check_slice(frl_dataset_checker *checker, frl_error *error);

// All at once.
bool frl_dataset_check(const frl_dataset *dataset, const frl_spaces *spaces, frl_error *error);

// Says why a value is no finite float. `index` is its place in the row, or -1 if it is alone there.
void frl_dataset_refuse_number(const char *field, int64_t index, double value, frl_error *error);

static inline frl_dataset_actions frl_dataset_actions_of(const frl_action_space *space) {
    return space->kind == FRL_ACTION_BOX ? FRL_DATASET_CONTINUOUS : FRL_DATASET_DISCRETE;
}
