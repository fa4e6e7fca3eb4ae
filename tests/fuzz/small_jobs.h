// Jobs of a few tiny updates, which between them use every kind of policy and of saved state.
#pragma once

#include "core/base/arena.h"
#include "core/job/trainer.h"

#define SMALL_CNN "policy: MultiInputPolicy, cnn_arch: [[2, 2, 2]], cnn_output_dim: 2"

typedef struct {
    const char *yaml;
    frl_action_kind actions;
    bool images;
} small_job;

enum { SMALL_JOB_COUNT = 13, SMALL_OBSERVATION_SIZE = 2 };
extern const small_job small_jobs[SMALL_JOB_COUNT];

frl_spaces small_spaces(frl_action_kind actions);
frl_spaces small_image_spaces(frl_action_kind actions); // numbers, and an image of two frames
frl_trainer *small_trainer(const small_job *job);
frl_trainer *small_trainer_on(const frl_settings *settings, const frl_spaces *spaces);
void small_dataset(frl_action_kind actions, frl_buffer *out); // appends its file

frl_chunk small_chunk(const frl_order *order, int slots, const frl_spaces *spaces, frl_arena *arena);

// Learns the next round, if there is one, from made-up steps.
bool small_round(const small_job *job, frl_trainer *trainer, frl_error *error);
