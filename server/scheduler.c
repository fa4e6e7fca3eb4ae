#include "server/scheduler.h"

#include "core/base/error.h"
#include "core/base/limits.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>

enum { MEBIBYTE = 1 << 20 };

// Cores can be shared, and memory cannot: a few jobs always run, each with its part of the cores.
bool frl_scheduler_fits(const frl_scheduler *scheduler, frl_resources wanted, char *why, size_t capacity) {
    frl_resources total = scheduler->total;
    int free_cores = FRL_MAX(total.cores - scheduler->reserved.cores, 0);
    uint64_t free_bytes = total.memory_bytes - FRL_MIN(total.memory_bytes, scheduler->reserved.memory_bytes);
    if (scheduler->max_running > 0 && scheduler->running >= scheduler->max_running)
        snprintf(why, capacity, "waiting for a place: --max-running is %d", scheduler->max_running);
    else if (wanted.memory_bytes > free_bytes)
        snprintf(why, capacity,
                 "waiting for memory: it needs %" PRIu64 " MiB, and %" PRIu64 " of %" PRIu64 " are free",
                 FRL_CEIL_DIV(wanted.memory_bytes, MEBIBYTE), free_bytes / MEBIBYTE,
                 total.memory_bytes / MEBIBYTE);
    else if (wanted.cores > free_cores && scheduler->running >= FRL_MIN_RUNNING_JOBS)
        snprintf(why, capacity, "waiting for cores: it needs %d, and %d of %d are free", wanted.cores,
                 free_cores, total.cores);
    else
        return true;
    return false;
}

void frl_scheduler_reserve(frl_scheduler *scheduler, frl_resources wanted) {
    scheduler->running++;
    scheduler->reserved.cores += wanted.cores;
    scheduler->reserved.memory_bytes += wanted.memory_bytes;
}

void frl_scheduler_release(frl_scheduler *scheduler, frl_resources reserved) {
    assert(scheduler->running > 0 && scheduler->reserved.memory_bytes >= reserved.memory_bytes);
    scheduler->running--;
    scheduler->reserved.cores -= reserved.cores;
    scheduler->reserved.memory_bytes -= reserved.memory_bytes;
}
