// `save_dataset`: keeps the rounds of a job, and at its end writes them as a dataset. The episodes of slot 0
// come first, then those of slot 1, and so on, however the slots were spread over actors and rounds.
#pragma once

#include "core/job/checkpoint.h"
#include "core/job/settings.h"
#include "core/replay/transition.h"

typedef struct frl_recorder frl_recorder;

uint64_t frl_recorder_memory_bytes(int slots, const frl_spaces *spaces);

// `spaces` are the policy's. They and the run directory must outlive the recorder.
frl_recorder *frl_recorder_create(frl_run_dir *run_dir, const frl_settings *settings,
                                  const frl_spaces *spaces, frl_error *error);
void frl_recorder_destroy(frl_recorder *recorder); // NULL is fine

// Takes a round that has passed frl_check_round. After a failure to write, it takes and saves nothing more.
bool frl_recorder_add(frl_recorder *recorder, const frl_chunk *chunks, int chunk_count, frl_error *error);

// Between rounds. Its sections are named "recorder...".
void frl_recorder_checkpoint(frl_recorder *recorder, frl_checkpoint_writer *writer);

// Before the first round: goes on from the checkpoint, or with NULL from nothing.
bool frl_recorder_restore(frl_recorder *recorder, const frl_checkpoint *checkpoint, frl_error *error);

// Writes FRL_RUN_DATASET_FILE atomically, unless there is no step to save. Call it once.
bool frl_recorder_save(frl_recorder *recorder, frl_error *error);
