#include "core/base/file.h"
#include "tests/unit/scratch.h"

#include <stdlib.h>
#include <unistd.h>

START_TEST(reading_tells_missing_from_wrong_from_too_large) {
    frl_buffer text = {0};
    frl_error error;
    const char *path = frl_scratch_write("five", "12345");
    FRL_ASSERT_OK(frl_file_read(path, 5, &text, &error), error);
    ck_assert_str_eq(text.data, "12345");
    FRL_ASSERT_FAILS(frl_file_read(path, 4, &text, &error), error, FRL_BAD_INPUT, "limit of 4 bytes");
    FRL_ASSERT_FAILS(frl_file_read("/dev/zero", 99, &text, &error), error, FRL_BAD_INPUT,
                     "limit of 99 bytes");
    FRL_ASSERT_FAILS(frl_file_read(frl_test_path("none"), 9, &text, &error), error, FRL_NOT_FOUND, "none");
    FRL_ASSERT_FAILS(frl_file_read(frl_test_directory(), 9, &text, &error), error, FRL_BAD_INPUT,
                     "directory");
    frl_buffer_free(&text);
}
END_TEST

START_TEST(a_failed_replace_keeps_the_old_file_and_leaves_no_other) {
    const char *path = frl_scratch_write("folder/file", "old");
    frl_error error;
    frl_scratch_limit_file_size(4);
    bool replaced = frl_file_replace(path, "too long", 8, &error);
    frl_scratch_limit_file_size(-1);
    FRL_ASSERT_FAILS(replaced, error, FRL_DISK_FULL, "folder/file");
    ck_assert_str_eq(frl_scratch_read("folder/file"), "old");
    ck_assert_int_eq(frl_scratch_count("folder"), 1);
}
END_TEST

START_TEST(folders_are_made_once_and_never_through_a_file) {
    frl_error error;
    for (int i = 0; i < 2; i++)
        FRL_ASSERT_OK(frl_make_directories(frl_test_path("a//b/c/"), 0700, &error), error);
    ck_assert_int_eq(frl_scratch_count("a/b"), 1);
    frl_scratch_write("file", "");
    FRL_ASSERT_FAILS(frl_make_directories(frl_test_path("file/d"), 0700, &error), error, FRL_BAD_INPUT,
                     "Not a directory");
}
END_TEST

START_TEST(removing_a_tree_follows_no_link) {
    frl_scratch_write("outside/precious", "kept");
    frl_scratch_write("tree/deep/file", "");
    ck_assert_int_eq(symlink(frl_test_path("outside"), frl_test_path("tree/link")), 0);
    frl_error error;
    for (int i = 0; i < 2; i++)
        FRL_ASSERT_OK(frl_remove_tree(frl_test_path("tree"), &error), error);
    ck_assert_int_ne(access(frl_test_path("tree"), F_OK), 0);
    ck_assert_str_eq(frl_scratch_read("outside/precious"), "kept");
}
END_TEST

START_TEST(a_path_is_made_absolute_without_needless_parts) {
    ck_assert_int_eq(chdir("/dev"), 0);
    const char *const cases[][2] = {{"a b", "/dev/a b"}, {"./a/", "/dev/a"},    {"//a//", "/a"},
                                    {"/", "/"},          {"~/a", "/home/me/a"}, {"./~/a", "/dev/~/a"}};
    setenv("HOME", "/home/me", 1);
    for (size_t i = 0; i < FRL_COUNT(cases); i++) {
        char absolute[FRL_MAX_PATH_BYTES];
        frl_error error;
        FRL_ASSERT_OK(frl_path_absolute(cases[i][0], absolute, &error), error);
        ck_assert_str_eq(absolute, cases[i][1]);
    }
}
END_TEST

START_TEST(a_long_path_does_not_crowd_out_the_cause) {
    char path[3000];
    for (size_t i = 0; i < sizeof path; i++)
        path[i] = i % 100 ? 'x' : '/';
    path[sizeof path - 1] = '\0';
    frl_buffer text = {0};
    frl_error error;
    FRL_ASSERT_FAILS(frl_file_read(path, 9, &text, &error), error, FRL_NOT_FOUND,
                     "x: no such file; check the path");
    frl_error_prefix(&error, "reading %s", path);
    FRL_ASSERT_FAILS(false, error, FRL_NOT_FOUND, "reading /xx");
    FRL_ASSERT_FAILS(false, error, FRL_NOT_FOUND, "check the path");
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("file", reading_tells_missing_from_wrong_from_too_large,
                     a_failed_replace_keeps_the_old_file_and_leaves_no_other,
                     folders_are_made_once_and_never_through_a_file, removing_a_tree_follows_no_link,
                     a_path_is_made_absolute_without_needless_parts,
                     a_long_path_does_not_crowd_out_the_cause);
}
