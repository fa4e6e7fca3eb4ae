// Flushing denormals to zero. Adam's moments decay into them wherever a gradient stays zero, and many CPUs
// take a hundred times longer over each.
#pragma once

#include <stdint.h>

#if defined(__x86_64__)
#include <xmmintrin.h>

#define FRL_FLUSH_DENORMALS 0x8040U // flush-to-zero and denormals-are-zero

static inline uint64_t frl_fpu_mode(void) {
    return _mm_getcsr();
}

static inline void frl_set_fpu_mode(uint64_t mode) {
    _mm_setcsr((unsigned)mode);
}

#elif defined(__aarch64__)

#define FRL_FLUSH_DENORMALS (1U << 24)

static inline uint64_t frl_fpu_mode(void) {
    uint64_t mode = 0;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void frl_set_fpu_mode(uint64_t mode) {
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}

#else
#error "The cpu backend runs on x86-64 and AArch64"
#endif
