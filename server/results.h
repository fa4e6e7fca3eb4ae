// What a run leaves for its user beside the learner's metrics: evaluations, and the last and best policies.
#pragma once

#include "server/learner_thread.h"
#include "server/saver.h"

// Start it zeroed, apart from the first three fields.
typedef struct {
    frl_saver saver;
    const frl_settings *settings;
    frl_job_status *status;

    frl_policy *policy;      // takes the weights that are to be saved
    frl_buffer best_weights; // empty until the first evaluation
} frl_results;

// Brings the status, and best.safetensors, to where the run starts.
bool frl_results_start(frl_results *results, const frl_learner_thread *learner, frl_error *error);
void frl_results_free(frl_results *results); // once the saver is not busy

bool frl_results_save_last(frl_results *results, const frl_policy_version *version, frl_error *error);
bool frl_results_add_evaluation(frl_results *results, const Fastrl__V1__Evaluation *evaluation,
                                const frl_policy_version *version, frl_error *error);
