// labels: threaded
#include "core/job/run_dir.h"
#include "tests/unit/scratch.h"

#include <pthread.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADER "step,seconds,name,value\n"

static frl_error error;

static frl_run_dir *create(const char *name) {
    return frl_run_dir_create(frl_test_path(name), "algo: ppo\n", &error);
}

static int count_lines(const char *text) {
    int lines = 0;
    for (; *text; text++)
        lines += *text == '\n';
    return lines;
}

START_TEST(a_run_leaves_its_files) {
    frl_run_dir *run = create("new/run");
    FRL_ASSERT_OK(run, error);
    ck_assert_str_eq(frl_scratch_read("new/run/job.yaml"), "algo: ppo\n");

    frl_run_dir_add_metric(run, &(frl_metric){5, 0.5, "a", 2});
    ck_assert_str_eq(frl_scratch_read("new/run/metrics.csv"), HEADER);
    FRL_ASSERT_OK(frl_run_dir_flush(run, &error), error);
    ck_assert_str_eq(frl_scratch_read("new/run/metrics.csv"), HEADER "5,0.5,a,2\n");

    frl_run_dir_log(run, "env said %s\n", "one\r\ntwo\x1B\xFF");
    const char *log = frl_scratch_read("new/run/log");
    ck_assert_str_eq(log + strlen("2000-01-01T00:00:00.000"), "Z env said one\n    two??\n");

    FRL_ASSERT_OK(frl_run_dir_save(run, FRL_RUN_BEST_FILE, "first", 5, &error), error);
    FRL_ASSERT_OK(frl_run_dir_save(run, FRL_RUN_BEST_FILE, "2nd", 3, &error), error);
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
    ck_assert_str_eq(frl_scratch_read("new/run/best.safetensors"), "2nd");
    ck_assert_int_eq(frl_scratch_count("new/run"), 5);
}
END_TEST

START_TEST(nothing_that_is_there_is_replaced) {
    frl_scratch_write("shared/notes.txt", "mine");
    frl_run_dir *run = create("shared");
    FRL_ASSERT_OK(run, error);
    FRL_ASSERT_FAILS(create("shared"), error, FRL_BAD_INPUT, "already holds a run");
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);

    frl_scratch_write("own/job.yaml", "mine");
    FRL_ASSERT_FAILS(create("own"), error, FRL_BAD_INPUT, "(job.yaml)");
    ck_assert_str_eq(frl_scratch_read("own/job.yaml"), "mine");
    ck_assert_int_eq(frl_scratch_count("own"), 1);
    FRL_ASSERT_FAILS(create("own/job.yaml"), error, FRL_BAD_INPUT, "Not a directory");
}
END_TEST

START_TEST(an_unwritable_folder_is_refused) {
    // A folder that has been removed takes no files, even from root.
    const char *path = frl_test_path("gone");
    ck_assert(mkdir(path, 0777) == 0 && chdir(path) == 0 && rmdir(path) == 0);
    FRL_ASSERT_FAILS(frl_run_dir_create(".", "", &error), error, FRL_BAD_INPUT, "cannot write in .");
}
END_TEST

START_TEST(a_failed_start_can_be_tried_again) {
    frl_scratch_limit_file_size(10);
    frl_run_dir *run = create("retry");
    frl_scratch_limit_file_size(-1);
    FRL_ASSERT_FAILS(run, error, FRL_DISK_FULL, "metrics.csv");
    FRL_ASSERT_OK(run = create("retry"), error);
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
}
END_TEST

START_TEST(a_full_disk_is_reported_and_tears_no_row) {
    frl_run_dir *run = create("full");
    frl_run_dir_add_metric(run, &(frl_metric){1, 0, "kept", 1});
    FRL_ASSERT_OK(frl_run_dir_flush(run, &error), error);

    frl_scratch_limit_file_size(200);
    for (int i = 0; i < 10000; i++)
        frl_run_dir_add_metric(run, &(frl_metric){2, 0, "lost", 1});
    frl_scratch_limit_file_size(-1);
    FRL_ASSERT_FAILS(frl_run_dir_flush(run, &error), error, FRL_DISK_FULL, "File too large");
    FRL_ASSERT_FAILS(frl_run_dir_close(run, &error), error, FRL_DISK_FULL, "cannot write");
    ck_assert_str_eq(frl_scratch_read("full/metrics.csv"), HEADER "1,0,kept,1\n");
}
END_TEST

START_TEST(a_folder_that_is_renamed_still_gets_its_policy) {
    frl_run_dir *run = create("before");
    ck_assert_int_eq(rename(frl_test_path("before"), frl_test_path("after")), 0);
    FRL_ASSERT_OK(frl_run_dir_save(run, FRL_RUN_POLICY_FILE, "weights", 7, &error), error);
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
    ck_assert_str_eq(frl_scratch_read("after/policy.safetensors"), "weights");
}
END_TEST

enum { WRITERS = 3, POINTS = 3000, POINTS_PER_LOG_LINE = 100 };

static void *write_points(void *run) {
    for (int i = 0; i < POINTS; i++) {
        frl_run_dir_add_metric(run, &(frl_metric){i, 0, "point", i});
        if (i % POINTS_PER_LOG_LINE == 0)
            frl_run_dir_log(run, "at %d", i);
    }
    return NULL;
}

START_TEST(threads_may_write_at_once) {
    frl_run_dir *run = create("threads");
    pthread_t threads[WRITERS];
    for (int i = 0; i < WRITERS; i++)
        ck_assert_int_eq(pthread_create(&threads[i], NULL, write_points, run), 0);
    for (int i = 0; i < WRITERS; i++) {
        FRL_ASSERT_OK(frl_run_dir_flush(run, &error), error);
        pthread_join(threads[i], NULL);
    }
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
    ck_assert_int_eq(count_lines(frl_scratch_read("threads/metrics.csv")), 1 + WRITERS * POINTS);
    ck_assert_int_eq(count_lines(frl_scratch_read("threads/log")), WRITERS * POINTS / POINTS_PER_LOG_LINE);
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("run_dir", a_run_leaves_its_files, nothing_that_is_there_is_replaced,
                     an_unwritable_folder_is_refused, a_failed_start_can_be_tried_again,
                     a_full_disk_is_reported_and_tears_no_row, a_folder_that_is_renamed_still_gets_its_policy,
                     threads_may_write_at_once);
}
