// What can interrupt the reading of a dataset.
#include "backends/backends.h"
#include "core/format/dataset_check.h"
#include "core/job/trainer.h"
#include "tests/unit/job_text.h"

#include <stdio.h>
#include <unistd.h>

static FILE *file;
static frl_dataset *dataset;
static frl_error error;

static void open_one_long_episode(void) {
    const float zero = 0;
    file = tmpfile();
    ck_assert_ptr_nonnull(file);
    frl_dataset_summary shape = {.observation_size = 1, .action_size = 1};
    frl_dataset_writer *writer =
        frl_dataset_writer_create(fileno(file), frl_test_directory(), &shape, &error);
    FRL_ASSERT_OK(writer, error);
    frl_dataset_begin_episode(writer, &zero);
    for (int step = 0; step < 70000; step++)
        frl_dataset_add_step(writer, &zero, 1, &zero);
    frl_dataset_end_episode(writer, false);
    FRL_ASSERT_OK(frl_dataset_writer_finish(writer, &error), error);
    frl_dataset_writer_destroy(writer);
    dataset = frl_dataset_open_descriptor(fileno(file), &error);
    FRL_ASSERT_OK(dataset, error);
}

static void close_dataset(void) {
    frl_dataset_close(dataset);
    fclose(file);
}

static frl_trainer *load(bool (*cancelled)(void *looks)) {
    frl_settings settings =
        frl_job_text_settings("{algo: bc, env: Pendulum-v1, dataset: long, net_arch: []}");
    settings.dataset.summary = *frl_dataset_summarize(dataset);
    frl_spaces spaces = {1, .action = {FRL_ACTION_BOX, .size = 1, .low = {-1}, .high = {1}}};
    static frl_core_budget budget = {.cores = 1};
    frl_trainer_hooks hooks = {.context = &(int){0}, .cancelled = cancelled, .dataset = dataset};
    return frl_trainer_create(&settings, &spaces, frl_cpu_backend(), &budget, hooks, &error);
}

static bool at_second_look(void *looks) {
    return ++*(int *)looks > 1;
}

START_TEST(loading_can_be_cancelled_within_an_episode) {
    open_one_long_episode();
    FRL_ASSERT_FAILS(load(at_second_look), error, FRL_CANCELLED, "cancelled");
    close_dataset();
}

static bool cut_the_file(void *looks) {
    if (at_second_look(looks))
        ck_assert_int_eq(ftruncate(fileno(file), 0), 0);
    return false;
}

START_TEST(a_file_that_is_cut_short_fails_its_readers_and_not_the_process) {
    open_one_long_episode();
    FRL_ASSERT_FAILS(load(cut_the_file), error, FRL_IO_FAILED, "cut short while it was being read");
    FRL_ASSERT_FAILS(frl_dataset_check(dataset, NULL, &error), error, FRL_IO_FAILED, "cut short while");
    close_dataset();
}

Suite *frl_test_suite(void) {
    return FRL_SUITE("dataset_loading", loading_can_be_cancelled_within_an_episode,
                     a_file_that_is_cut_short_fails_its_readers_and_not_the_process);
}
