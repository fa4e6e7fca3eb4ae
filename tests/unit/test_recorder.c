// link: frl_server
// `save_dataset` across checkpoints, crashes and a full disk.
#include "core/base/file.h"
#include "server/recorder.h"
#include "tests/unit/scratch.h"

#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// A slot's 128 KiB block fills in about two rounds.
enum { SLOTS = 3, STEPS = 16, WIDTH = 1000, ROUNDS = 12 };

static const frl_spaces spaces = {WIDTH, .action = {FRL_ACTION_BOX, .size = 1, .low = {-1}, .high = {1}}};
static frl_error error;

typedef struct {
    frl_run_dir *run;
    frl_recorder *recorder;
} job;

static bool start(job *j, const char *name) {
    j->run = frl_run_dir_open(frl_test_path(name), &error);
    if (!j->run)
        j->run = frl_run_dir_create(frl_test_path(name), "", &error);
    FRL_ASSERT_OK(j->run, error);
    j->recorder = frl_recorder_create(j->run, &(frl_settings){.n_envs = SLOTS}, &spaces, &error);
    FRL_ASSERT_OK(j->recorder, error);
    frl_checkpoint *checkpoint = frl_checkpoint_open(j->run, &error);
    bool restored = frl_recorder_restore(j->recorder, checkpoint, &error);
    frl_checkpoint_close(checkpoint);
    return restored;
}

static void stop(job *j) {
    frl_error closing;
    frl_recorder_destroy(j->recorder);
    FRL_ASSERT_OK(frl_run_dir_close(j->run, &closing), closing);
}

// With `twist`, they are other steps than those that a resumed job collects.
static bool record(job *j, int first_round, int end_round, int twist) {
    static float numbers[(STEPS + 1) * SLOTS * WIDTH];
    uint8_t flags[STEPS * SLOTS];
    for (int round = first_round; round < end_round; round++) {
        frl_chunk chunk = {round,   0,       SLOTS,   STEPS,   0,     false,
                           numbers, numbers, numbers, numbers, flags, .final_observations = numbers};
        for (int i = 0; i < (int)FRL_COUNT(numbers); i++)
            numbers[i] = (float)(round + twist) / 64 + (float)i / 1e6f;
        for (int i = 0; i < STEPS * SLOTS; i++) {
            flags[i] = (round + twist + i) % (7 + 9 * (i % SLOTS)) ? 0 : 1 + i % 2;
            chunk.ends += flags[i] != 0;
        }
        if (!frl_recorder_add(j->recorder, &chunk, 1, &error))
            return false;
    }
    return true;
}

static bool checkpoint(job *j) {
    frl_checkpoint_writer *writer = frl_checkpoint_begin(j->run, 0, &error);
    FRL_ASSERT_OK(writer, error);
    frl_recorder_checkpoint(j->recorder, writer);
    return frl_checkpoint_commit(writer, 2, &error);
}

static void finish_and_compare(job *j, int first_round) {
    job straight;
    FRL_ASSERT_OK(record(j, first_round, ROUNDS, 0) && frl_recorder_save(j->recorder, &error), error);
    FRL_ASSERT_OK(start(&straight, "straight") && record(&straight, 0, ROUNDS, 0), error);
    FRL_ASSERT_OK(frl_recorder_save(straight.recorder, &error), error);
    stop(&straight);
    ck_assert_int_ne(access(frl_test_path("straight/checkpoint"), F_OK), 0);

    frl_buffer ours = {0};
    frl_buffer theirs = {0};
    FRL_ASSERT_OK(
        frl_file_read(frl_test_path("run/dataset.safetensors"), SIZE_MAX / 2, &ours, &error) &&
            frl_file_read(frl_test_path("straight/dataset.safetensors"), SIZE_MAX / 2, &theirs, &error),
        error);
    ck_assert_uint_gt(ours.size, sizeof(float) * ROUNDS * STEPS * SLOTS * WIDTH);
    ck_assert(ours.size == theirs.size && memcmp(ours.data, theirs.data, ours.size) == 0);
    frl_buffer_free(&ours);
    frl_buffer_free(&theirs);
}

START_TEST(a_recording_outlasts_a_crash_a_damaged_checkpoint_and_an_extension) {
    job j;
    frl_test_directory();
    pid_t child = fork();
    if (child == 0)
        _exit(!(start(&j, "run") && record(&j, 0, 3, 0) && checkpoint(&j) && record(&j, 3, 7, 1) &&
                checkpoint(&j) && record(&j, 7, 11, 2)));
    int status = 0;
    ck_assert(waitpid(child, &status, 0) == child && status == 0);
    ck_assert_int_eq(truncate(frl_test_path("run/checkpoint/000002-step-0.ckpt"), 100), 0);

    FRL_ASSERT_OK(start(&j, "run") && record(&j, 3, 9, 0) && checkpoint(&j), error);
    FRL_ASSERT_OK(frl_recorder_save(j.recorder, &error), error);
    stop(&j);
    struct stat file;
    ck_assert_int_eq(stat(frl_test_path("run/checkpoint/000003-step-0.ckpt"), &file), 0);
    ck_assert_int_lt(file.st_size, SLOTS * (129 << 10));

    FRL_ASSERT_OK(start(&j, "run"), error);
    finish_and_compare(&j, 9);
    FRL_ASSERT_OK(frl_checkpoints_remove(j.run, &error), error);
    stop(&j);
    ck_assert_int_ne(access(frl_test_path("run/checkpoint"), F_OK), 0);
}
END_TEST

START_TEST(a_full_disk_loses_nothing_up_to_the_checkpoint) {
    job j;
    FRL_ASSERT_OK(start(&j, "run") && record(&j, 0, 5, 0) && checkpoint(&j), error);
    frl_scratch_limit_file_size(1200 << 10);
    bool recorded = record(&j, 5, ROUNDS, 1);
    frl_scratch_limit_file_size(-1);
    FRL_ASSERT_FAILS(recorded, error, FRL_DISK_FULL, "dataset.safetensors: File too large; make room");
    FRL_ASSERT_FAILS(checkpoint(&j), error, FRL_DISK_FULL, "dataset.safetensors");
    stop(&j);
    FRL_ASSERT_OK(start(&j, "run"), error);
    finish_and_compare(&j, 5);
    stop(&j);
}
END_TEST

static void flip_bit(const char *path, long offset) {
    FILE *file = fopen(path, "r+");
    ck_assert(file && fseek(file, offset, SEEK_SET) == 0);
    int byte = getc(file);
    ck_assert(fseek(file, offset, SEEK_SET) == 0 && putc(byte ^ 1, file) != EOF && fclose(file) == 0);
}

START_TEST(a_damaged_recording_is_refused_and_left_alone) {
    job j;
    FRL_ASSERT_OK(start(&j, "run") && record(&j, 0, 5, 0) && checkpoint(&j), error);
    stop(&j);
    const long offsets[] = {2, 200000}; // a link, and a step
    for (size_t i = 0; i < FRL_COUNT(offsets); i++) {
        flip_bit(frl_test_path("run/checkpoint/recording"), offsets[i]);
        FRL_ASSERT_FAILS(start(&j, "run"), error, FRL_IO_FAILED, "is missing or damaged");
        FRL_ASSERT_OK(frl_recorder_save(j.recorder, &error), error);
        stop(&j);
        ck_assert_int_ne(access(frl_test_path("run/dataset.safetensors"), F_OK), 0);
        flip_bit(frl_test_path("run/checkpoint/recording"), offsets[i]);
    }
    FRL_ASSERT_OK(start(&j, "run"), error);
    finish_and_compare(&j, 5);
    stop(&j);
}
END_TEST

Suite *frl_test_suite(void) {
    return FRL_SUITE("recorder", a_recording_outlasts_a_crash_a_damaged_checkpoint_and_an_extension,
                     a_full_disk_loses_nothing_up_to_the_checkpoint,
                     a_damaged_recording_is_refused_and_left_alone);
}
