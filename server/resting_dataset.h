// The dataset of a `save_dataset` job that ends while no runner holds its steps.
#pragma once

#include "core/job/run_dir.h"
#include "server/job_definition.h"

// Saves the steps up to the run's newest checkpoint. Does nothing without one, or without save_dataset.
bool frl_resting_dataset_save(frl_run_dir *folder, const frl_job_definition *job, frl_error *error);
