// link: frl_server
#include "core/base/limits.h"
#include "server/scheduler.h"
#include "tests/unit/harness.h"

#include <string.h>

static char why[128];

static bool admit(frl_scheduler *scheduler, int cores, uint64_t memory_bytes) {
    frl_resources wanted = {cores, memory_bytes};
    bool fits = frl_scheduler_fits(scheduler, wanted, why, sizeof why);
    if (fits)
        frl_scheduler_reserve(scheduler, wanted);
    return fits;
}

START_TEST(memory_is_never_shared) {
    frl_scheduler scheduler = {.total = {8, 100}};
    ck_assert(admit(&scheduler, 1, 60));
    ck_assert(!admit(&scheduler, 1, 41) && strstr(why, "memory"));
    ck_assert(!admit(&scheduler, 1, UINT64_MAX));
    ck_assert(admit(&scheduler, 1, 40));
    frl_scheduler_release(&scheduler, (frl_resources){1, 60});
    ck_assert(admit(&scheduler, 1, 60));
}

START_TEST(a_few_jobs_share_the_cores_and_more_need_free_ones) {
    frl_scheduler scheduler = {.total = {2 * FRL_MIN_RUNNING_JOBS + 1, 100}};
    for (int running = 0; running < FRL_MIN_RUNNING_JOBS; running++)
        ck_assert(admit(&scheduler, 2, 1));
    ck_assert(!admit(&scheduler, 2, 1) && strstr(why, "cores"));
    ck_assert(admit(&scheduler, 1, 1));

    scheduler = (frl_scheduler){.total = {1, 100}};
    for (int running = 0; running < FRL_MIN_RUNNING_JOBS; running++)
        ck_assert(admit(&scheduler, 1, 1));
    ck_assert(!admit(&scheduler, 1, 1));
}

START_TEST(max_running_comes_first) {
    frl_scheduler scheduler = {.total = {8, 100}, .max_running = 1};
    ck_assert(admit(&scheduler, 1, 1));
    ck_assert(!admit(&scheduler, 1, 1) && strstr(why, "--max-running"));
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("scheduler", memory_is_never_shared, a_few_jobs_share_the_cores_and_more_need_free_ones,
                     max_running_comes_first);
}
