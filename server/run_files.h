// Answers to the calls that read a run directory. Each ends its call, and reads a bounded amount.
// Only the files that a run writes are served, whatever else shares the directory, and never through a link.
#pragma once

#include "proto/call.h"

#include "fastrl/v1/jobs.pb-c.h"

void frl_run_files_metrics(frl_call *call, const char *run_path, const Fastrl__V1__MetricsRequest *request);
void frl_run_files_log(frl_call *call, const char *run_path, const Fastrl__V1__LogsRequest *request);
void frl_run_files_list(frl_call *call, const char *run_path);
void frl_run_files_read(frl_call *call, const char *run_path, const Fastrl__V1__ReadFileRequest *request);

// A request's 0, or anything past the limit, means the limit.
static inline uint32_t frl_page_size(uint32_t asked, uint32_t limit) {
    return asked == 0 || asked > limit ? limit : asked;
}
