// Checkpoint files and their folder.
#include "core/base/file.h"
#include "core/job/checkpoint_internal.h"
#include "tests/unit/scratch.h"

#include <fcntl.h>
#include <stdalign.h>
#include <unistd.h>
#include <xxhash.h>

#define FOLDER "run/checkpoint"

static frl_error error;
static frl_run_dir *run;

static void create_run(void) {
    FRL_ASSERT_OK(run = frl_run_dir_create(frl_test_path("run"), "", &error), error);
}

static void close_run(void) {
    FRL_ASSERT_OK(frl_run_dir_close(run, &error), error);
}

static void save(int64_t steps, const char *text, int keep) {
    frl_checkpoint_writer *writer = frl_checkpoint_begin(run, steps, &error);
    FRL_ASSERT_OK(writer, error);
    frl_checkpoint_add(writer, "text", text, strlen(text) + 1);
    frl_checkpoint_add_bulk(writer, "bulk");
    frl_checkpoint_append(writer, "abc", 3);
    FRL_ASSERT_OK(frl_checkpoint_commit(writer, keep, &error), error);
}

static void assert_newest(const char *text) {
    frl_checkpoint *checkpoint = frl_checkpoint_open(run, &error);
    FRL_ASSERT_OK(checkpoint, error);
    size_t size = 0;
    ck_assert_str_eq(frl_checkpoint_find(checkpoint, "text", &size), text);
    frl_checkpoint_close(checkpoint);
}

static bool exists(const char *name) {
    return access(frl_test_path(name), F_OK) == 0;
}

static frl_buffer read_file(const char *name) {
    frl_buffer file = {0};
    FRL_ASSERT_OK(frl_file_read(frl_test_path(name), 1 << 20, &file, &error), error);
    return file;
}

static void write_file(const char *name, const void *data, size_t size) {
    int descriptor = open(frl_test_path(name), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    ck_assert(descriptor >= 0 && frl_write_all(descriptor, data, size) && close(descriptor) == 0);
}

START_TEST(sections_read_back) {
    static uint32_t numbers[200000], again[FRL_COUNT(numbers)];
    for (uint32_t i = 0; i < FRL_COUNT(numbers); i++)
        numbers[i] = i * i;
    create_run();
    FRL_ASSERT_FAILS(frl_checkpoint_open(run, &error), error, FRL_NOT_FOUND, "has no checkpoint");
    frl_checkpoint_writer *writer = frl_checkpoint_begin(run, 5, &error);
    frl_checkpoint_add(writer, "odd", "x", 1);
    frl_checkpoint_add(writer, "empty", NULL, 0);
    frl_checkpoint_add(writer, "whole", numbers, sizeof numbers);
    frl_checkpoint_add_bulk(writer, "pieces");
    for (size_t done = 0, size = 1; done < sizeof numbers; done += size, size = 3 * size + 1)
        frl_checkpoint_append(writer, (char *)numbers + done, FRL_MIN(size, sizeof numbers - done));
    FRL_ASSERT_FAILS(frl_checkpoint_open(run, &error), error, FRL_NOT_FOUND, "has no checkpoint");
    FRL_ASSERT_OK(frl_checkpoint_commit(writer, 1, &error), error);

    frl_checkpoint *checkpoint = frl_checkpoint_open(run, &error);
    size_t size = 1;
    ck_assert(frl_checkpoint_find(checkpoint, "empty", &size) && size == 0);
    ck_assert(!frl_checkpoint_find(checkpoint, "absent", &size));
    const void *whole = frl_checkpoint_find(checkpoint, "whole", &size);
    ck_assert(size == sizeof numbers && (uintptr_t)whole % alignof(max_align_t) == 0);
    ck_assert(memcmp(whole, numbers, size) == 0);
    FRL_ASSERT_OK(frl_checkpoint_read(checkpoint, "pieces", size, 4, again + 1, size - 4, &error), error);
    ck_assert(memcmp(again, numbers, size) == 0);
    FRL_ASSERT_FAILS(frl_checkpoint_read(checkpoint, "pieces", size - 1, 0, again, 4, &error), error,
                     FRL_IO_FAILED, "does not fit this job, in \"pieces\"");
    frl_checkpoint_close(checkpoint);
    close_run();
}
END_TEST

START_TEST(the_last_written_are_kept_whatever_their_steps) {
    create_run();
    frl_scratch_write(FOLDER "/mine.ckpt", "");
    save(900, "first", 2);
    save(1000, "second", 2);
    save(1000, "third", 2);
    assert_newest("third");
    ck_assert(exists(FOLDER "/000002-step-1000.ckpt") && exists(FOLDER "/000003-step-1000.ckpt"));
    ck_assert_int_eq(frl_scratch_count(FOLDER), 3);

    ck_assert_int_eq(rename(frl_test_path(FOLDER "/000003-step-1000.ckpt"),
                            frl_test_path(FOLDER "/999999-step-1000.ckpt")),
                     0);
    save(20, "fourth", 2);
    assert_newest("fourth");
    FRL_ASSERT_OK(frl_checkpoints_remove(run, &error), error);
    ck_assert(exists(FOLDER "/mine.ckpt") && frl_scratch_count(FOLDER) == 1);
    close_run();
}
END_TEST

#define SECOND FOLDER "/000002-step-2.ckpt"

static void assert_falls_back(const void *damaged, size_t size) {
    write_file(SECOND, damaged, size);
    assert_newest("old");
    ck_assert_int_eq(unlink(frl_test_path(SECOND ".damaged")), 0);
}

START_TEST(any_flipped_bit_or_cut_falls_back) {
    create_run();
    save(1, "old", 2);
    save(2, "new", 2);
    frl_buffer file = read_file(SECOND);
    for (size_t bit = 0; bit < 8 * file.size; bit++) {
        ((uint8_t *)file.data)[bit / 8] ^= 1U << bit % 8;
        assert_falls_back(file.data, file.size);
        ((uint8_t *)file.data)[bit / 8] ^= 1U << bit % 8;
    }
    for (size_t size = 0; size <= file.size + 1; size++)
        if (size != file.size)
            assert_falls_back(file.data, size);
    frl_buffer_free(&file);
    close_run();
}
END_TEST

START_TEST(a_damaged_one_is_named_and_neither_kept_nor_in_the_way) {
    create_run();
    save(1, "old", 2);
    save(2, "new", 2);
    ck_assert_int_eq(truncate(frl_test_path(SECOND), 60), 0);
    assert_newest("old");
    const char *log = frl_scratch_read("run/log");
    ck_assert(strstr(log, "000002-step-2.ckpt is damaged: it is cut short"));
    ck_assert(strstr(log, "fell back to 000001-step-1.ckpt"));
    save(2, "again", 2);
    assert_newest("again");
    ck_assert(exists(FOLDER "/000001-step-1.ckpt") && exists(SECOND ".damaged"));

    // With none to fall back on, it stays an error.
    write_file(FOLDER "/000001-step-1.ckpt", "", 0);
    write_file(FOLDER "/000003-step-2.ckpt", "", 0);
    for (int again = 0; again < 2; again++)
        FRL_ASSERT_FAILS(frl_checkpoint_open(run, &error), error, FRL_IO_FAILED, "no sound checkpoint");
    FRL_ASSERT_OK(frl_checkpoints_remove(run, &error), error);
    ck_assert(!exists(FOLDER));
    close_run();
}
END_TEST

START_TEST(a_later_format_is_no_damage) {
    create_run();
    save(1, "old", 2);
    frl_checkpoint_header header = {.version = FRL_CHECKPOINT_VERSION + 1};
    memcpy(header.magic, FRL_CHECKPOINT_MAGIC, sizeof header.magic);
    header.hash = XXH3_64bits(&header, offsetof(frl_checkpoint_header, hash));
    write_file(SECOND, &header, sizeof header);
    FRL_ASSERT_FAILS(frl_checkpoint_open(run, &error), error, FRL_BAD_INPUT, "has checkpoint format 2");
    ck_assert(exists(SECOND));
    close_run();
}
END_TEST

static bool save_on_full_disk(void) {
    static const char large[200000];
    frl_scratch_limit_file_size(1000);
    frl_checkpoint_writer *writer = frl_checkpoint_begin(run, 9, &error);
    frl_checkpoint_add(writer, "large", large, sizeof large);
    bool committed = frl_checkpoint_commit(writer, 1, &error);
    frl_scratch_limit_file_size(-1);
    return committed;
}

START_TEST(a_failure_leaves_the_older_one_and_no_litter) {
    create_run();
    FRL_ASSERT_FAILS(save_on_full_disk(), error, FRL_DISK_FULL, "File too large; make room");
    ck_assert(!exists(FOLDER));
    save(1, "old", 1);
    FRL_ASSERT_FAILS(save_on_full_disk(), error, FRL_DISK_FULL, "cannot write a checkpoint in");
    frl_checkpoint_abandon(frl_checkpoint_begin(run, 2, &error));
    ck_assert_int_eq(frl_scratch_count(FOLDER), 1);
    assert_newest("old");
    close_run();
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("checkpoint", sections_read_back, the_last_written_are_kept_whatever_their_steps,
                     any_flipped_bit_or_cut_falls_back,
                     a_damaged_one_is_named_and_neither_kept_nor_in_the_way, a_later_format_is_no_damage,
                     a_failure_leaves_the_older_one_and_no_litter);
}
