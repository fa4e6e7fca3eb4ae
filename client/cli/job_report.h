// A job as the commands show it.
#pragma once

#include "client/cli/cli.h"
#include "client/cli/output.h"
#include "core/env/evaluate.h"

const char *frl_job_state_name(const Fastrl__V1__Job *job); // "running"
bool frl_job_has_ended(const Fastrl__V1__Job *job);
bool frl_job_is_at_rest(const Fastrl__V1__Job *job); // ended or paused
bool frl_job_is_offline(const Fastrl__V1__Job *job);
frl_error frl_job_failure(const Fastrl__V1__Job *job); // of one that failed

json_t *frl_job_to_json(const Fastrl__V1__Job *job);

// The `eval_` fields, all null for NULL.
json_t *frl_evaluation_to_json(const frl_evaluation *evaluation);

// Rows of a table with two columns.
void frl_add_evaluation_rows(const frl_evaluation *evaluation, const char *remark, frl_table *table);
void frl_add_job_rows(const Fastrl__V1__Job *job, bool detailed, frl_table *table);
