#include "server/scheduler.h"

#include "core/base/error.h"
#include "core/base/limits.h"

#include <assert.h>

frl_scheduler frl_scheduler_for(int cores, uint64_t memory_bytes) {
    return (frl_scheduler){.max_running = FRL_MAX(cores, FRL_MIN_RUNNING_JOBS), .memory_bytes = memory_bytes};
}

bool frl_scheduler_admit(frl_scheduler *scheduler, uint64_t memory_bytes) {
    if (scheduler->running == scheduler->max_running ||
        memory_bytes > scheduler->memory_bytes - scheduler->reserved_bytes)
        return false;
    scheduler->running++;
    scheduler->reserved_bytes += memory_bytes;
    return true;
}

void frl_scheduler_release(frl_scheduler *scheduler, uint64_t memory_bytes) {
    assert(scheduler->running > 0 && scheduler->reserved_bytes >= memory_bytes);
    scheduler->running--;
    scheduler->reserved_bytes -= memory_bytes;
}
