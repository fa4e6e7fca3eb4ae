// Taking a run directory up again: its lock, what a crash leaves, and rewinding.
#include "core/base/file.h"
#include "core/job/run_dir.h"
#include "tests/unit/scratch.h"

#include <glob.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define HEADER "step,seconds,name,value\n"

static frl_error error;

static frl_run_dir *create(const char *name) {
    frl_run_dir *run = frl_run_dir_create(frl_test_path(name), "algo: ppo\n", &error);
    FRL_ASSERT_OK(run, error);
    return run;
}

static frl_run_dir *reopen(const char *name) {
    frl_run_dir *run = frl_run_dir_open(frl_test_path(name), &error);
    FRL_ASSERT_OK(run, error);
    return run;
}

static void finish(frl_run_dir *run) {
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
}

static void add_points(frl_run_dir *run, int first_step, int last_step) {
    for (int step = first_step; step <= last_step; step++)
        frl_run_dir_add_metric(run, &(frl_metric){step * 100LL, 0, "a", step});
}

// The run must have just one.
static const char *events_path(const char *name) {
    static char path[FRL_MAX_PATH_BYTES];
    snprintf(path, sizeof path, "%s/events*", frl_test_path(name));
    glob_t found;
    ck_assert(glob(path, 0, NULL, &found) == 0 && found.gl_pathc == 1); // NOLINT(concurrency-mt-unsafe)
    snprintf(path, sizeof path, "%s", found.gl_pathv[0]);
    globfree(&found);
    return path;
}

static long size_of(const char *path) {
    struct stat status;
    ck_assert_int_eq(stat(path, &status), 0);
    return status.st_size;
}

static void append(const char *path, const char *text) {
    FILE *file = fopen(path, "a");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

// Points 1 and 2, the marks, and then 3 and 4.
static frl_run_marks interrupted(const char *name) {
    frl_run_dir *run = create(name);
    frl_run_marks marks;
    add_points(run, 1, 2);
    FRL_ASSERT_OK(frl_run_dir_mark(run, &marks, &error), error);
    add_points(run, 3, 4);
    finish(run);
    return marks;
}

static void resume(const char *name, frl_run_marks marks) {
    frl_run_dir *run = reopen(name);
    FRL_ASSERT_OK(frl_run_dir_rewind(run, marks, &error), error);
    add_points(run, 3, 3);
    finish(run);
}

static long events_bytes_of_points(int first_step, int last_step) {
    frl_run_dir *run = create("straight");
    add_points(run, first_step, last_step);
    finish(run);
    long bytes = size_of(events_path("straight"));
    FRL_ASSERT_OK(frl_remove_tree(frl_test_path("straight"), &error), error);
    return bytes;
}

START_TEST(a_folder_has_one_holder_until_it_dies) {
    FRL_ASSERT_FAILS(frl_run_dir_open(frl_test_path("run"), &error), error, FRL_NOT_FOUND, "holds no run");
    frl_run_dir *run = create("run");
    ck_assert(frl_run_dir_is_held(frl_test_path("run")));
    FRL_ASSERT_FAILS(frl_run_dir_open(frl_test_path("run"), &error), error, FRL_BAD_INPUT, "another job");
    ck_assert_int_eq(unlink(frl_test_path("run/log")), 0);
    FRL_ASSERT_FAILS(frl_run_dir_open(frl_test_path("run"), &error), error, FRL_BAD_INPUT, "another job");
    finish(run);

    pid_t child = fork();
    if (child == 0)
        raise(frl_run_dir_open(frl_test_path("run"), &error) ? SIGSTOP : SIGKILL), _exit(0);
    int status = 0;
    ck_assert(waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status));
    bool held = frl_run_dir_is_held(frl_test_path("run")) && !frl_run_dir_open(frl_test_path("run"), &error);
    ck_assert(kill(child, SIGKILL) == 0 && waitpid(child, NULL, 0) == child && held);
    ck_assert(!frl_run_dir_is_held(frl_test_path("run")));
    finish(reopen("run"));
}
END_TEST

START_TEST(a_crash_during_creation_leaves_a_folder_that_can_be_used) {
    frl_scratch_write("early/.fastrl-12-0.tmp", "algo");
    finish(create("early"));
    ck_assert_int_eq(frl_scratch_count("early"), 4);

    frl_scratch_write("late/job.yaml", "algo: ppo\n");
    frl_scratch_write("late/metrics.csv", "step,sec");
    finish(reopen("late"));
    ck_assert_str_eq(frl_scratch_read("late/metrics.csv"), HEADER);
    ck_assert_int_eq(size_of(events_path("late")), events_bytes_of_points(1, 0));

    frl_scratch_write("old/checkpoint/notes", "");
    FRL_ASSERT_FAILS(frl_run_dir_check_unused(frl_test_path("old"), &error), error, FRL_BAD_INPUT,
                     "(checkpoint)");
}
END_TEST

START_TEST(torn_records_and_temporary_files_go) {
    interrupted("run");
    append(frl_test_path("run/metrics.csv"), "500,0,a");
    append(frl_test_path("run/log"), "whole\ntor");
    ck_assert_int_eq(truncate(events_path("run"), size_of(events_path("run")) - 3), 0);
    frl_scratch_write("run/checkpoint/.fastrl-12-3.tmp", "part");
    frl_scratch_write("run/checkpoint/mine.tmp", "");
    frl_run_dir *run = reopen("run");
    add_points(run, 6, 6);
    finish(run);
    ck_assert_str_eq(frl_scratch_read("run/metrics.csv"),
                     HEADER "100,0,a,1\n200,0,a,2\n300,0,a,3\n400,0,a,4\n600,0,a,6\n");
    ck_assert_str_eq(frl_scratch_read("run/log"), "whole\n");
    ck_assert_int_eq(size_of(events_path("run")), events_bytes_of_points(1, 4));
    ck_assert_int_eq(frl_scratch_count("run/checkpoint"), 1);
}
END_TEST

START_TEST(rewinding_leaves_no_gap_and_no_repeat) {
    resume("run", interrupted("run"));
    ck_assert_str_eq(frl_scratch_read("run/metrics.csv"), HEADER "100,0,a,1\n200,0,a,2\n300,0,a,3\n");
    ck_assert_int_eq(size_of(events_path("run")), events_bytes_of_points(1, 3));
    resume("run", (frl_run_marks){0});
    ck_assert_str_eq(frl_scratch_read("run/metrics.csv"), HEADER "300,0,a,3\n");
    ck_assert_int_eq(size_of(events_path("run")), events_bytes_of_points(3, 3));
    ck_assert_str_eq(frl_scratch_read("run/log"), "");
}
END_TEST

START_TEST(files_that_were_edited_or_removed_go_on) {
    frl_run_marks marks = interrupted("run");
    frl_scratch_write("run/metrics.csv", "\xEF\xBB\xBFstep,seconds,name,value\r\n100,0,a,1\r\n200,0,a,2\r\n"
                                         "\"300\",0,a,3\r\n400,0,a,4\r\n\r\n");
    resume("run", marks);
    ck_assert_str_eq(frl_scratch_read("run/metrics.csv"),
                     "\xEF\xBB\xBFstep,seconds,name,value\r\n100,0,a,1\r\n200,0,a,2\r\n300,0,a,3\n");
    ck_assert(strstr(frl_scratch_read("run/log"), "metrics.csv has been changed or removed"));

    // With no last line end, with a torn row, and with carriage returns alone.
    const char *const files[][2] = {
        {HEADER "100,0,a,1\n200,0,a,2", HEADER "100,0,a,1\n200,0,a,2\n300,0,a,3\n"},
        {HEADER "200,0,a,2\n30", HEADER "200,0,a,2\n300,0,a,3\n"},
        {"step,seconds,name,value\r200,0,a,2\r", "step,seconds,name,value\r200,0,a,2\r\n300,0,a,3\n"},
    };
    for (size_t i = 0; i < FRL_COUNT(files); i++) {
        frl_scratch_write("run/metrics.csv", files[i][0]);
        finish(reopen("run"));
        resume("run", marks);
        ck_assert_str_eq(frl_scratch_read("run/metrics.csv"), files[i][1]);
    }

    ck_assert(unlink(frl_test_path("run/metrics.csv")) == 0 && unlink(events_path("run")) == 0);
    for (int again = 0; again < 2; again++) {
        resume("run", marks);
        ck_assert_str_eq(frl_scratch_read("run/metrics.csv"), HEADER "300,0,a,3\n");
        ck_assert_int_eq(size_of(events_path("run")), events_bytes_of_points(3, 3));
    }
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("run_dir_resume", a_folder_has_one_holder_until_it_dies,
                     a_crash_during_creation_leaves_a_folder_that_can_be_used,
                     torn_records_and_temporary_files_go, rewinding_leaves_no_gap_and_no_repeat,
                     files_that_were_edited_or_removed_go_on);
}
