// Decides whether one more job may run. Callers offer their oldest queued job, so none is overtaken.
#pragma once

#include <stdbool.h>
#include <stdint.h>

typedef struct {
    int max_running;
    uint64_t memory_bytes;
    int running;
    uint64_t reserved_bytes;
} frl_scheduler;

frl_scheduler frl_scheduler_for(int cores, uint64_t memory_bytes);

// Reserves a place and the memory, if both are free.
bool frl_scheduler_admit(frl_scheduler *scheduler, uint64_t memory_bytes);
void frl_scheduler_release(frl_scheduler *scheduler, uint64_t memory_bytes);
