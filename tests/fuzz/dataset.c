// Any safetensors file, and then as a dataset: opened, checked and walked.
#include "core/base/file.h"
#include "core/format/dataset_check.h"
#include "core/format/safetensors.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/small_jobs.h"

#include <math.h>
#include <unistd.h>

static void check_tensors(const uint8_t *data, size_t size) {
    frl_error error = {0};
    frl_safetensors *file = frl_safetensors_open(data, size, &error);
    if (!file) {
        fuzz_check_refusal(&error);
        return;
    }
    const frl_stored_tensor *tensor = NULL;
    for (int i = 0; (tensor = frl_safetensors_at(file, i)); i++) {
        size_t start = (size_t)((const uint8_t *)tensor->data - data);
        FUZZ_REQUIRE(start <= size && frl_stored_bytes(tensor) <= size - start);
        FUZZ_REQUIRE(frl_safetensors_find(file, tensor->name) == tensor);
    }
    frl_safetensors_close(file);
}

static bool all_finite(const float *values, int64_t count) {
    bool finite = true;
    for (int64_t i = 0; i < count; i++)
        finite &= isfinite(values[i]) != 0;
    return finite;
}

// The episodes must add up to the summary, and the check must agree with a plain look at every number.
static void walk(const frl_dataset *dataset) {
    const frl_dataset_summary *summary = frl_dataset_summarize(dataset);
    int64_t steps = 0;
    int64_t episodes = 0;
    bool finite = true;
    for (frl_dataset_episode episode = {0}; frl_dataset_next(dataset, &episode); episodes++) {
        FUZZ_REQUIRE(episode.steps >= 1 && episode.first_step == steps);
        steps += episode.steps;
        finite = finite &&
                 all_finite(episode.observations, (episode.steps + 1) * summary->observation_size) &&
                 all_finite(episode.actions, episode.steps * summary->action_size) &&
                 all_finite(episode.rewards, episode.steps);
    }
    FUZZ_REQUIRE(steps == summary->steps && episodes == summary->episodes);
    frl_error error;
    FUZZ_REQUIRE(frl_dataset_check(dataset, NULL, &error) == finite);
}

static void run(const uint8_t *data, size_t size) {
    check_tensors(data, size);
    frl_error error = {0};
    frl_dataset *dataset = frl_dataset_open(fuzz_file_of(data, size), &error);
    if (!dataset) {
        fuzz_check_refusal(&error);
        return;
    }
    walk(dataset);
    for (int kind = 0; kind < FRL_ACTION_KINDS; kind++) {
        frl_spaces spaces = small_spaces(kind);
        if (!frl_dataset_check(dataset, &spaces, &error))
            fuzz_check_refusal(&error);
    }
    frl_dataset_close(dataset);
}

enum { SMALL_PIXEL_FLOATS = 9 };

static void write_small(frl_action_kind actions, frl_dataset_images images, frl_buffer *out) {
    frl_spaces spaces = small_spaces(actions);
    frl_dataset_summary shape = {.observation_size = spaces.observation_size,
                                 .action_size = spaces.action.size,
                                 .action_kind = frl_dataset_actions_of(&spaces.action),
                                 .origin = {"Small", 1},
                                 .images = images};
    frl_error error;
    int descriptor = frl_file_unnamed(fuzz_scratch(), &error);
    FUZZ_REQUIRE_OK(descriptor >= 0, error);
    frl_dataset_writer *writer = frl_dataset_writer_create(descriptor, fuzz_scratch(), &shape, &error);
    FUZZ_REQUIRE_OK(writer, error);
    const float numbers[SMALL_OBSERVATION_SIZE + SMALL_PIXEL_FLOATS] = {1, 0};
    for (int episode = 0; episode < 3; episode++) {
        frl_dataset_begin_episode(writer, numbers);
        for (int step = 0; step <= episode; step++)
            frl_dataset_add_step(writer, numbers, (float)step, numbers);
        frl_dataset_end_episode(writer, episode == 1);
    }
    FUZZ_REQUIRE_OK(frl_dataset_writer_finish(writer, &error), error);
    frl_dataset_writer_destroy(writer);
    off_t size = lseek(descriptor, 0, SEEK_END);
    FUZZ_REQUIRE(pread(descriptor, frl_buffer_extend(out, size), size, 0) == size);
    close(descriptor);
}

void small_dataset(frl_action_kind actions, frl_buffer *out) {
    write_small(actions, (frl_dataset_images){0}, out);
}

static void prepare(void) {
    frl_buffer pictured = {0};
    write_small(FRL_ACTION_BOX, (frl_dataset_images){2, 33, {{2, {3, 3}, 9}, {3, {2, 3, 4}, 24}}}, &pictured);
    fuzz_add_seed(pictured.data, pictured.size);
    frl_buffer_free(&pictured);
    for (int kind = 0; kind < FRL_ACTION_KINDS; kind++) {
        frl_buffer file = {0};
        small_dataset(kind, &file);
        fuzz_add_seed(file.data, file.size);
        frl_buffer_free(&file);
    }
    static const char *const words[] = {"F32",  "F64", "I32", "I64",  "U8",
                                        "BOOL", "[]",  ",0",  "null", "\\u0000"};
    fuzz_add_words(words, FRL_COUNT(words));
}

const fuzz_target fuzz_dataset = {"dataset", 10000, 8192, prepare, run, fuzz_mutate_safetensors};
