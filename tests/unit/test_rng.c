#include "core/base/rng.h"
#include "tests/unit/harness.h"

START_TEST(normal_draws_have_unit_moments) {
    enum { DRAWS = 100000 };
    frl_rng rng = frl_rng_for(1, FRL_STREAM_ENV, 0);
    double sum = 0;
    double squares = 0;
    for (int i = 0; i < DRAWS; i++) {
        double x = frl_rng_normal(&rng);
        sum += x;
        squares += x * x;
    }
    ck_assert_double_eq_tol(sum / DRAWS, 0, 0.02);
    ck_assert_double_eq_tol(squares / DRAWS, 1, 0.02);
}
END_TEST

START_TEST(a_permutation_visits_every_index_once) {
    enum { LARGEST = 300 };
    for (uint32_t count = 1; count <= LARGEST; count++) {
        int visits[LARGEST] = {0};
        for (uint32_t i = 0; i < count; i++)
            visits[frl_permute(count, i, count)]++;
        uint32_t visited_once = 0;
        for (uint32_t i = 0; i < count; i++)
            visited_once += visits[i] == 1;
        ck_assert_uint_eq(visited_once, count);
    }
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("rng", normal_draws_have_unit_moments, a_permutation_visits_every_index_once);
}
