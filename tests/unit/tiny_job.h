// Jobs of a few updates for any algorithm, made by offering settings and keeping those that it takes.
#pragma once

#include "core/algo/algorithms.h"
#include "tests/unit/scripted.h"

enum { TINY_JOB_MOST_SETTINGS = 96 };

typedef struct {
    const frl_algorithm *algorithm;
    const frl_action_space *actions;
    const char *assignments[TINY_JOB_MOST_SETTINGS]; // as --set takes them
    int count;
    frl_settings settings;
    bool critic_only, masked;
} tiny_job;

// With actions of this kind, or of the next that the algorithm takes.
void tiny_job_begin(tiny_job *job, const frl_algorithm *algorithm, frl_action_kind kind);

// False, and no change, if the job would be refused. The text must outlive the job.
bool tiny_job_offer(tiny_job *job, const char *assignment);

// Gives the job small convolutions, and an env with one image alone, or with two beside numbers.
void tiny_job_add_images(tiny_job *job, bool alone);

// Adds a random choice of the features that can meet in a job.
void tiny_job_vary(tiny_job *job, uint64_t seed);

frl_spaces tiny_job_spaces(const tiny_job *job);
const char *tiny_job_describe(const tiny_job *job); // until the next call

// Episodes of either ending, whose observations and rewards depend on the action.
script tiny_job_script;
