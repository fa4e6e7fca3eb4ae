// What is known of a job's course. Plain data.
#pragma once

#include "core/job/trainer.h"

#include "fastrl/v1/jobs.pb-c.h"

typedef struct {
    double learner_seconds, env_seconds, transport_seconds, waiting_seconds;
} frl_time_shares;

typedef struct {
    frl_progress progress;
    frl_time_shares time;
    Fastrl__V1__Evaluation evaluation, best_evaluation; // zero episodes until there is one
    int actor_restarts;
    char last_restart_cause[384];
    int connected_actors;
    int64_t checkpoint_steps; // of the newest checkpoint; 0 if there is none
} frl_job_status;

// A full disk is no failure of a job that is still wanted.
static inline frl_error frl_outcome_for_wanted_job(const frl_error *trouble) {
    frl_error outcome = *trouble;
    if (trouble->code == FRL_DISK_FULL)
        frl_error_set(&outcome, FRL_PAUSED, "the disk is full: %s", trouble->message);
    return outcome;
}

// A run's outcome is FRL_OK, FRL_CANCELLED, FRL_PAUSED or its failure.
static inline bool frl_is_failure(const frl_error *outcome) {
    return outcome->code != FRL_OK && outcome->code != FRL_CANCELLED && outcome->code != FRL_PAUSED;
}

static inline double frl_train_seconds(const frl_time_shares *time) {
    return time->learner_seconds + time->env_seconds + time->transport_seconds + time->waiting_seconds;
}
