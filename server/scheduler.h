// Decides whether one more job may run. Callers offer their oldest queued job, so none is overtaken.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    int cores;
    uint64_t memory_bytes;
} frl_resources;

// Start it zeroed, apart from the first two fields.
typedef struct {
    frl_resources total;
    int max_running; // 0 leaves that to the cores and the memory
    int running;
    frl_resources reserved;
} frl_scheduler;

// If a job that wants this much cannot start now, `why` says what it waits for.
bool frl_scheduler_fits(const frl_scheduler *scheduler, frl_resources wanted, char *why, size_t capacity);

void frl_scheduler_reserve(frl_scheduler *scheduler, frl_resources wanted);
void frl_scheduler_release(frl_scheduler *scheduler, frl_resources reserved);
