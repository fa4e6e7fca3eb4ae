// link: frl_server
#include "server/data_dir.h"
#include "tests/unit/scratch.h"

#include <unistd.h>

static frl_data_dir data;
static frl_error error;

START_TEST(the_highest_folder_among_the_runs_is_found) {
    frl_scratch_write("data/runs/40/log", "");
    frl_scratch_write("data/runs/7/log", "");
    frl_scratch_write("data/runs/500-copy/log", "");
    FRL_ASSERT_OK(frl_data_dir_open(&data, frl_test_path("data"), &error), error);
    ck_assert_int_eq(data.last_run_number, 40);
    frl_data_dir_close(&data);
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
    return FRL_SUITE("data_dir", the_highest_folder_among_the_runs_is_found, only_canonical_numbers_are_ids,
                     paths_among_the_runs_are_recognised_through_links);
}
