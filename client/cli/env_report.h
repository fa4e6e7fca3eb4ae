// What the client says of an env: its layout, its own metrics, and how it goes with no policy.
#pragma once

#include "core/env/evaluation.h"
#include "core/env/spaces.h"
#include "fastrl/v1/jobs.pb-c.h"

#include <jansson.h>

json_t *frl_scores_to_json(const frl_evaluation *evaluation); // a job's eval_ fields, and eval_metrics
json_t *frl_baselines_to_json(const Fastrl__V1__CheckResponse *checked); // null if it has none

// Each of these is a table of comments, after an empty line, or nothing if there is nothing to say.
bool frl_print_layout(const frl_spaces *spaces, int frames, frl_error *error);
bool frl_print_baselines(const Fastrl__V1__CheckResponse *checked, frl_error *error);
