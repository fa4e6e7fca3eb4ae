#pragma once

#include <time.h>

static inline double frl_clock_seconds(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

// Seconds on a clock that never jumps. Only differences mean anything.
static inline double frl_now_seconds(void) {
    return frl_clock_seconds(CLOCK_MONOTONIC);
}

// The CPU time that the calling thread has used.
static inline double frl_thread_seconds(void) {
    return frl_clock_seconds(CLOCK_THREAD_CPUTIME_ID);
}
