// fastrl's dataset file: whole episodes, one after another, as the flat arrays of a safetensors file.
// docs/datasets.md gives the layout.
#pragma once

#include "core/format/dataset_images.h"

#include <stddef.h>
#include <stdint.h>

#define FRL_DATASET_FORMAT "fastrl-dataset"
#define FRL_DATASET_VERSION "1"

// A D4RL file does not say what its actions are.
typedef enum { FRL_DATASET_UNSTATED, FRL_DATASET_CONTINUOUS, FRL_DATASET_DISCRETE } frl_dataset_actions;

// Where the steps were taken, as far as the file says. Two envs may have the same spaces, so only this can
// show a mix-up.
typedef struct {
    char env[128];     // or empty
    int action_repeat; // or 0
} frl_dataset_origin;

// Leaves out a name that is NULL, too long, or not printable ASCII.
void frl_dataset_name_env(frl_dataset_origin *origin, const char *env);

typedef struct {
    int64_t steps; // transitions, over all episodes
    int64_t episodes;
    int observation_size; // numbers per observation; beside images, there may be none
    int action_size;      // floats per action; a discrete one is a whole number, as the env takes it
    frl_dataset_actions action_kind;
    frl_dataset_origin origin;
    int critic_only_size, mask_size; // the ends of an observation, as in frl_spaces
    frl_dataset_images images;
} frl_dataset_summary;

static inline int64_t frl_dataset_step_bytes(const frl_dataset_summary *summary) {
    return (summary->observation_size + summary->action_size + 1) * (int64_t)sizeof(float) +
           summary->images.bytes;
}

// Of an observation as a writer takes it: the numbers, and then the bytes of each image, with no gaps.
static inline size_t frl_dataset_observation_floats(const frl_dataset_summary *summary) {
    return summary->observation_size + FRL_CEIL_DIV((size_t)summary->images.bytes, sizeof(float));
}

// A view, which lasts as long as the dataset.
typedef struct {
    int64_t index;             // from 0
    int64_t first_step;        // the steps of the episodes before it
    int64_t steps;             // at least 1
    const float *observations; // [steps + 1][observation_size], raw
    const float *actions;      // [steps][action_size], in the env's units
    const float *rewards;      // [steps], raw
    bool terminated;           // otherwise it was cut short, and its last observation still has value
    const uint8_t *images[FRL_MAX_IMAGES]; // each [steps + 1][its bytes]
} frl_dataset_episode;

// Reading. An open dataset never changes, so threads may share it.

typedef struct frl_dataset frl_dataset;

// Maps the file and checks its layout; frl_dataset_check looks at the numbers. NULL with FRL_BAD_INPUT if it
// is damaged, empty or something else. Messages leave it to the caller to name the file.
frl_dataset *frl_dataset_open(const char *path, frl_error *error);
frl_dataset *frl_dataset_open_descriptor(int descriptor, frl_error *error); // which stays the caller's
void frl_dataset_close(frl_dataset *dataset);                               // NULL is fine

const frl_dataset_summary *frl_dataset_summarize(const frl_dataset *dataset);

// Moves to the next episode, or from a zeroed one to the first. False after the last. The pages that a walk
// has left behind are given back, so it needs little memory however large the file is.
//
//     for (frl_dataset_episode episode = {0}; frl_dataset_next(dataset, &episode);)
bool frl_dataset_next(const frl_dataset *dataset, frl_dataset_episode *episode);

// Runs a walk, which fails with FRL_IO_FAILED instead of ending the process if the file loses pages
// meanwhile. `read` is then abandoned, so it must hold no lock or memory of its own. Guards do not nest.
// Opening and checking are guarded already.
bool frl_dataset_guard(bool (*read)(void *context, frl_error *error), void *context, frl_error *error);

// Gives the pages back now, as within a long episode. Views stay good: they read the file again.
void frl_dataset_release_pages(const frl_dataset *dataset);

// Writing, a step at a time and in constant memory. The same steps give the same bytes.

typedef struct frl_dataset_writer frl_dataset_writer;

// Writes to an empty file, whose descriptor stays the caller's. The counts in `shape` are not read.
// All arrays but one wait in unnamed files in `folder` until the end.
frl_dataset_writer *frl_dataset_writer_create(int descriptor, const char *folder,
                                              const frl_dataset_summary *shape, frl_error *error);
void frl_dataset_writer_destroy(frl_dataset_writer *writer); // NULL is fine

// An episode is a begin, its steps and an end. One with no step is left out. After a failure the writer
// ignores these calls, and frl_dataset_writer_check and frl_dataset_writer_finish report it.
void frl_dataset_begin_episode(frl_dataset_writer *writer, const float *observation);
void frl_dataset_add_step(frl_dataset_writer *writer, const float *action, float reward,
                          const float *next_observation);
void frl_dataset_end_episode(frl_dataset_writer *writer, bool terminated);

// FRL_IO_FAILED, as on a full disk, or FRL_BAD_INPUT past a limit.
bool frl_dataset_writer_check(const frl_dataset_writer *writer, frl_error *error);

// Completes the file, between episodes.
bool frl_dataset_writer_finish(frl_dataset_writer *writer, frl_error *error);
