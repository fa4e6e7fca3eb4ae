// A tiny job that can be saved, and taken up by a fresh trainer, while its scripted env goes on.
#pragma once

#include "core/job/trainer_state.h"
#include "tests/unit/tiny_job.h"

// It must not move while it is open.
typedef struct {
    scripted s;
    frl_buffer metrics; // every point so far, as exact text
    int chunks;         // free pacing: learnt so far
} resumable;

void resumable_open(resumable *r, const tiny_job *job);
void resumable_close(resumable *r);

bool resumable_is_done(const resumable *r);

// Learns from a round, or with free pacing from a chunk of one slot. A failure is in r->s.error.
bool resumable_advance(resumable *r);
void resumable_finish(resumable *r);

// A run directory of this test, without checkpoints.
frl_run_dir *resumable_run_dir(void);
void resumable_save(resumable *r, frl_run_dir *run);

// Replaces the trainer by a new one for `job`, restored from the checkpoint. A failure is in r->s.error.
bool resumable_restore(resumable *r, const tiny_job *job, const frl_checkpoint *checkpoint);

// Saves, and restores from that.
void resumable_renew(resumable *r, const tiny_job *job, frl_run_dir *run);

void resumable_assert_same_policy(const resumable *a, const resumable *b, const tiny_job *job);
