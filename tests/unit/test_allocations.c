// Once a job has started, neither learning nor acting allocates.
#include "tests/unit/scripted.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static atomic_long allocations;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)

// A sanitizer owns malloc, and calls this for every allocation.
void __sanitizer_malloc_hook(const volatile void *address, size_t size);
void __sanitizer_malloc_hook(const volatile void *address, size_t size) {
    (void)address, (void)size;
    allocations++;
}

#else

// These take the place of the C library's, for the calls inside it too.
#define COUNTED(name, real, parameters, arguments) \
    void *real parameters;                         \
    void *name parameters {                        \
        allocations++;                             \
        return real arguments;                     \
    }
COUNTED(malloc, __libc_malloc, (size_t size), (size))
COUNTED(calloc, __libc_calloc, (size_t nmemb, size_t size), (nmemb, size))
COUNTED(realloc, __libc_realloc, (void *ptr, size_t size), (ptr, size))
COUNTED(aligned_alloc, __libc_memalign, (size_t alignment, size_t size), (alignment, size))

#endif

static script_outcome short_episodes(int age, int64_t step, float action) {
    return (script_outcome){(float)(step % 5), action, age == 3 ? FRL_STEP_TRUNCATED : 0};
}

START_TEST(training_allocates_nothing) {
    static const char *const jobs[] = {
        PPO_JOB "n_steps: 100\nsteps: 400\nnormalize: true\nthreads: 2",
        SAC_JOB "steps: 160\nnet_arch: [32]\nbuffer_size: 50\nnormalize: true\nthreads: 2",
        SAC_JOB "steps: 160\nnet_arch: [8]\nbuffer_size: 50\nn_steps: 3\nreplay_sampler: prioritized",
        SAC_JOB "steps: 160\nnet_arch: [8]\nbuffer_size: 50\nreplay_sampler: without_replacement",
        TD3_JOB "steps: 160\nnet_arch: [8]\nbuffer_size: 50\nnoise_type: ornstein-uhlenbeck",
        DQN_JOB "steps: 160\nbuffer_size: 50\ntarget_update_interval: 9\ndueling: true",
        SAC_JOB "steps: 110\nnet_arch: [8]\nbatch_size: 8\ndevice: reference",
        "algo: cql\nenv: any\ndataset: any\nsteps: 120\nnet_arch: [8]\nbatch_size: 8\nnum_random: 2",
    };
    for (size_t i = 0; i < FRL_COUNT(jobs); i++) {
        scripted s;
        long before_start = allocations;
        scripted_open(&s, jobs[i], strstr(jobs[i], "dqn") != NULL);
        long after_start = allocations;
        scripted_train(&s, short_episodes);
        long after_training = allocations;

        ck_assert_int_gt(after_start, before_start); // so the counter works
        ck_assert_int_eq(after_training, after_start);
        ck_assert_int_ge(frl_trainer_progress(s.trainer).updates, 10);
        scripted_close(&s);
    }
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("allocations", training_allocates_nothing);
}
