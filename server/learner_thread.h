// A job's trainer on a thread of its own. The functions are for the one thread that owns the learner, and
// none of them waits for it.
//
// Rounds go in, and versions of the policy come out, through rings of policy_lag + 1 places. The rules of
// server/pacing.h keep the two threads in different places.
#pragma once

#include "core/job/run_dir.h"
#include "server/job_plan.h"

typedef struct frl_learner_thread frl_learner_thread;

typedef struct {
    const frl_job_plan *plan; // these three outlive the learner
    frl_core_budget *budget;
    frl_run_dir *run_dir;        // receives the metrics
    void (*wake)(void *context); // called on the learner's thread whenever its state has changed
    void *context;
} frl_learner_config;

typedef struct {
    bool ready;             // the trainer has been made, and version 0 is there
    int64_t learnt;         // rounds, and so the newest version
    const frl_error *error; // why it will learn no more, or NULL
    bool stopped;           // it makes no more versions, though it may still be saving a dataset
    bool ended;             // the thread is done, so frl_learner_thread_destroy will not block
} frl_learner_state;

// What is fixed once the trainer has been made.
typedef struct {
    int64_t rounds;
    frl_order first_order;
    frl_buffer first_policy; // version 0, as a policy file
    size_t weight_count;
} frl_learner_outline;

// The policy after some number of rounds.
typedef struct {
    float *weights;
    int64_t revision; // the oldest version with these same weights
    frl_progress progress;
    double idle_seconds;  // spent waiting for the round that led here
    double learn_seconds; // spent learning from it
} frl_policy_version;

frl_learner_thread *frl_learner_thread_start(const frl_learner_config *config, frl_error *error);
frl_learner_state frl_learner_thread_poll(frl_learner_thread *learner);

// Once ready.
const frl_learner_outline *frl_learner_thread_outline(const frl_learner_thread *learner);
const frl_policy_version *frl_learner_thread_version(const frl_learner_thread *learner, int64_t version);

// Once ready, and until the stop.
frl_order frl_learner_thread_order(const frl_learner_thread *learner, int64_t round);

// The round's chunks, one per actor, to be filled in. Their arrays must last until the round is learnt.
frl_chunk *frl_learner_thread_chunks(frl_learner_thread *learner, int64_t round);

// Hands over the next round, whose chunks are all in place.
void frl_learner_thread_submit(frl_learner_thread *learner);

// Asks the thread to end, even in the middle of a round. Its versions remain.
void frl_learner_thread_stop(frl_learner_thread *learner);
void frl_learner_thread_destroy(frl_learner_thread *learner); // after the stop
