// A byte that picks the metrics, the events or the log of a run, and then that file as a crash left it.
// The run is opened, which cuts off what is torn, and must then take a point and rewind it.
#include "core/job/run_dir.h"

#include "core/base/file.h"
#include "tests/fuzz/fuzz.h"

#include <stdio.h>

static const char *const names[] = {FRL_RUN_METRICS_FILE, "events.out.tfevents.1.fastrl", FRL_RUN_LOG_FILE};
static const frl_metric point = {100, 0.5, "a \"quoted\"\nname", 1};

static const char *path_of(const char *name) {
    static char path[FRL_MAX_PATH_BYTES];
    snprintf(path, sizeof path, "%s/%s", fuzz_scratch(), name);
    return path;
}

static void lay_out(size_t chosen, const void *data, size_t size) {
    frl_error error;
    FUZZ_REQUIRE_OK(frl_file_replace(path_of(FRL_RUN_JOB_FILE), "", 0, &error), error);
    for (size_t i = 0; i < FRL_COUNT(names); i++)
        FUZZ_REQUIRE_OK(frl_file_replace(path_of(names[i]), data, i == chosen ? size : 0, &error), error);
}

static void run(const uint8_t *data, size_t size) {
    if (size == 0)
        return;
    lay_out(data[0] % FRL_COUNT(names), data + 1, size - 1);
    frl_error error = {0};
    frl_run_dir *run_dir = frl_run_dir_open(fuzz_scratch(), &error);
    FUZZ_REQUIRE_OK(run_dir, error);
    frl_run_marks before;
    frl_run_marks after;
    FUZZ_REQUIRE_OK(frl_run_dir_mark(run_dir, &before, &error), error);
    frl_run_dir_add_metric(run_dir, &point);
    FUZZ_REQUIRE_OK(frl_run_dir_rewind(run_dir, before, &error) && frl_run_dir_mark(run_dir, &after, &error),
                    error);
    FUZZ_REQUIRE(after.metrics_bytes == before.metrics_bytes && after.events_bytes == before.events_bytes);

    // As if the files had been edited since the marks, which has them searched for the step.
    before.metrics_bytes += 1;
    before.events_bytes += 1;
    before.last_step = point.step;
    FUZZ_REQUIRE_OK(frl_run_dir_rewind(run_dir, before, &error) && frl_run_dir_close(run_dir, &error), error);
}

static void prepare(void) {
    lay_out(0, "", 0);
    frl_error error;
    frl_run_dir *run_dir = frl_run_dir_open(fuzz_scratch(), &error);
    FUZZ_REQUIRE_OK(run_dir, error);
    frl_run_dir_add_metric(run_dir, &point);
    frl_run_dir_add_metric(run_dir, &(frl_metric){200, 1, "charts/SPS", 1e6});
    frl_run_dir_log(run_dir, "two\nlines");
    FUZZ_REQUIRE_OK(frl_run_dir_close(run_dir, &error), error);
    for (size_t i = 0; i < FRL_COUNT(names); i++) {
        frl_buffer seed = {0};
        frl_buffer_append(&seed, &(uint8_t){i}, 1);
        FUZZ_REQUIRE_OK(frl_file_read(path_of(names[i]), 1024, &seed, &error), error);
        fuzz_add_seed(seed.data, seed.size);
        frl_buffer_free(&seed);
    }
    fuzz_add_word("\r\n");
    fuzz_add_word("\xef\xbb\xbf");
}

const fuzz_target fuzz_run_dir = {"run_dir", 1000, 1024, prepare, run, fuzz_mutate_text};
