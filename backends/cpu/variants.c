#include "backends/cpu/variants.h"

#include "backends/backends.h"

#if defined(__x86_64__)

extern const frl_kernels frl_kernels_avx512, frl_kernels_avx2, frl_kernels_sse2;

static const frl_cpu_variant variants[] = {
    FRL_CPU_VARIANT("cpu (avx512)", &frl_kernels_avx512),
    FRL_CPU_VARIANT("cpu (avx2)", &frl_kernels_avx2),
    FRL_CPU_VARIANT("cpu (sse2)", &frl_kernels_sse2),
};

// The compiler's test also asks whether the operating system saves the wider registers.
static int first_supported(void) {
    if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma"))
        return 2;
    return __builtin_cpu_supports("avx512f") ? 0 : 1;
}

#else

extern const frl_kernels frl_kernels_neon;

static const frl_cpu_variant variants[] = {FRL_CPU_VARIANT("cpu (neon)", &frl_kernels_neon)};

static int first_supported(void) {
    return 0;
}

#endif

const frl_backend *frl_cpu_variant_at(int index) {
    size_t at = (size_t)first_supported() + (size_t)index;
    return at < FRL_COUNT(variants) ? &variants[at].base : NULL;
}

const frl_backend *frl_cpu_backend(void) {
    return frl_cpu_variant_at(0);
}
