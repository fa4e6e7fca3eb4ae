// link: frl_server
#include "server/data_dir.h"
#include "tests/unit/scratch.h"

#include <unistd.h>

static frl_data_dir data;
static frl_error error;

static int64_t first_id_of_a_new_daemon(void) {
    int64_t id = 0;
    FRL_ASSERT_OK(frl_data_dir_open(&data, frl_test_path("data"), &error), error);
    FRL_ASSERT_OK(frl_data_dir_next_id(&data, &id, &error), error);
    frl_data_dir_close(&data);
    return id;
}

START_TEST(ids_go_on_after_a_restart_and_pass_existing_runs) {
    for (int id = 1; id <= 11; id++)
        ck_assert_int_eq(first_id_of_a_new_daemon(), id);
    frl_scratch_write("data/runs/40/log", "");
    frl_scratch_write("data/runs/500-copy/log", "");
    ck_assert_int_eq(first_id_of_a_new_daemon(), 41);
}

START_TEST(a_damaged_counter_is_refused_with_the_remedy) {
    const char *const texts[] = {"7", "version 2\n7\n", "version 1\n", "version 1\n-7\n"};
    for (size_t i = 0; i < FRL_COUNT(texts); i++) {
        frl_scratch_write("data/last_job_id", texts[i]);
        FRL_ASSERT_FAILS(frl_data_dir_open(&data, frl_test_path("data"), &error), error, FRL_BAD_INPUT,
                         "remove it");
    }
}

START_TEST(only_canonical_numbers_are_ids) {
    const char *const texts[] = {"", "0", "01", "+1", "-1", "1 ", "1.0", "../1", "99999999999999999999"};
    for (size_t i = 0; i < FRL_COUNT(texts); i++)
        ck_assert_int_eq(frl_job_id_parse(texts[i]), 0);
    ck_assert_int_eq(frl_job_id_parse("120"), 120);
}

START_TEST(paths_among_the_runs_are_recognised_through_links) {
    FRL_ASSERT_OK(frl_data_dir_open(&data, frl_test_path("data"), &error), error);
    ck_assert_int_eq(symlink(data.runs, frl_test_path("link")), 0);
    ck_assert(frl_data_dir_owns(&data, frl_test_path("data/runs")));
    ck_assert(frl_data_dir_owns(&data, frl_test_path("link/3/mine/")));
    ck_assert(!frl_data_dir_owns(&data, frl_test_path("data/runs-of-mine")));
    ck_assert(!frl_data_dir_owns(&data, frl_test_directory()));
    frl_data_dir_close(&data);
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("data_dir", ids_go_on_after_a_restart_and_pass_existing_runs,
                     a_damaged_counter_is_refused_with_the_remedy, only_canonical_numbers_are_ids,
                     paths_among_the_runs_are_recognised_through_links);
}
