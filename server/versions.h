// The newest few versions of a job's policy. Version v is the one after v rounds have been learnt.
#pragma once

#include "core/base/arena.h"
#include "core/job/checkpoint.h"
#include "core/job/trainer.h"
#include "server/pacing.h"

typedef struct {
    float *weights;
    int64_t revision; // the oldest version with these same weights
    frl_progress progress;
    double idle_seconds;  // spent waiting for the round that led here
    double learn_seconds; // spent learning from it
} frl_policy_version;

typedef struct {
    int depth;
    size_t weight_count;
    frl_arena memory;
    frl_policy_version ring[FRL_MAX_PACING_DEPTH];
} frl_versions;

// Free them even after a failure.
bool frl_versions_allocate(frl_versions *versions, int depth, size_t weight_count, frl_error *error);
void frl_versions_free(frl_versions *versions);

frl_policy_version *frl_versions_at(const frl_versions *versions, int64_t number);

// Takes the place of the oldest.
frl_policy_version *frl_versions_record(frl_versions *versions, int64_t number, const float *weights,
                                        frl_progress progress);

// Those before `newest`, which the trainer itself can give again. Of their progress only the steps are kept.
void frl_versions_save(const frl_versions *versions, int64_t newest, frl_checkpoint_writer *writer);
bool frl_versions_restore(frl_versions *versions, int64_t newest, const frl_checkpoint *checkpoint,
                          frl_error *error);
