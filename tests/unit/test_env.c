// link: frl_env
#include "core/env/builtin.h"
#include "tests/unit/harness.h"

START_TEST(every_listed_env_is_found_and_described) {
    frl_env_catalog catalog = frl_builtin_envs();
    ck_assert_uint_ge(catalog.count, 3);
    for (size_t i = 0; i < catalog.count; i++) {
        frl_error error;
        frl_spaces spaces;
        ck_assert_ptr_eq(frl_env_find(catalog, catalog.types[i]->id, &error), catalog.types[i]);
        FRL_ASSERT_OK(frl_env_describe(catalog.types[i], &spaces, &error), error);
        ck_assert_int_gt(spaces.observation_size, 0);
        ck_assert_int_gt(spaces.action.size, 0);
    }
}
END_TEST

START_TEST(an_unknown_id_gets_a_remedy) {
    static const char *const CASES[][2] = {
        {"Pendulm-v1", "did you mean \"Pendulum-v1\"?"},
        {"cartpole-v1", "did you mean \"CartPole-v1\"?"},
        {"HalfCheetah-v4", "the built-in version of this task is \"HalfCheetah-v5\""},
        {"hopper-v4", "\"Hopper-v5\". The older one would be \"gym:Hopper-v4\""},
        {"CartPole-v0", "\"gym:CartPole-v0\", run by Gymnasium"},
        {"MountainCar-v1", "the built-in version of this task is \"MountainCar-v0\""},
        {"halfcheetah", "the built-in version of this task is \"HalfCheetah-v5\""},
        {"Tetris-v5", "`fastrl-client envs`"},
        {"-v", "`fastrl-client envs`"},
        {"", "`fastrl-client envs`"},
    };
    for (size_t i = 0; i < FRL_COUNT(CASES); i++) {
        frl_error error;
        FRL_ASSERT_FAILS(frl_env_find(frl_builtin_envs(), CASES[i][0], &error), error, FRL_BAD_INPUT,
                         CASES[i][1]);
    }
}
END_TEST

START_TEST(the_slot_count_is_bounded) {
    frl_error error;
    FRL_ASSERT_FAILS(frl_env_create(&frl_cartpole, 0, &error), error, FRL_BAD_INPUT, "0 slots");
    FRL_ASSERT_FAILS(frl_env_create(&frl_cartpole, FRL_MAX_SLOTS + 1, &error), error, FRL_BAD_INPUT,
                     "the range");
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("env", every_listed_env_is_found_and_described, an_unknown_id_gets_a_remedy,
                     the_slot_count_is_bounded);
}
