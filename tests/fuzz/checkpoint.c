// A byte that picks a job, and then its checkpoint, whose checksums are ignored. What restores must learn on.
#include "core/base/file.h"
#include "core/job/checkpoint_internal.h"
#include "core/job/trainer_state.h"
#include "tests/fuzz/fuzz.h"
#include "tests/fuzz/small_jobs.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SAVED_ROUNDS = 5, LATER_ROUNDS = 4, MOST_BYTES = 32768 };

static void run(const uint8_t *data, size_t size) {
    frl_error error = {0};
    frl_checkpoint *checkpoint = size ? frl_checkpoint_open_unchecked(data + 1, size - 1, &error) : NULL;
    if (!checkpoint)
        return;
    const small_job *job = &small_jobs[data[0] % SMALL_JOB_COUNT];
    frl_trainer *trainer = small_trainer(job);
    bool going = frl_trainer_restore(trainer, checkpoint, &error);
    for (int round = 0; going && round < LATER_ROUNDS; round++)
        going = small_round(job, trainer, &error);
    FUZZ_REQUIRE(going || error.message[0]);
    frl_trainer_destroy(trainer);
    frl_checkpoint_close(checkpoint);
}

size_t fuzz_find_section(const uint8_t *data, size_t size, unsigned number, size_t *start) {
    frl_checkpoint_footer footer = {0};
    if (size > sizeof footer)
        memcpy(&footer, data + size - sizeof footer, sizeof footer);
    if (footer.sections == 0 || footer.sections > (size - sizeof footer) / sizeof(frl_checkpoint_entry))
        return 0;
    const uint8_t *entries = data + size - sizeof footer - footer.sections * sizeof(frl_checkpoint_entry);
    frl_checkpoint_entry entry = {0};
    *start = sizeof(frl_checkpoint_header);
    for (size_t i = 0; i <= number % footer.sections; i++) {
        *start += entry.bytes;
        memcpy(&entry, entries + i * sizeof entry, sizeof entry);
    }
    return *start <= size && entry.bytes <= size - *start ? entry.bytes : 0;
}

// A counter is as likely to be changed as all of a layer's weights.
static size_t mutate(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    size_t start = 0;
    size_t bytes = size ? fuzz_find_section(data + 1, size - 1, rand_r(&seed), &start) : 0;
    if (bytes == 0 || rand_r(&seed) % 16 == 0)
        return LLVMFuzzerMutate(data, size, capacity);
    uint8_t *section = data + 1 + start;
    uint32_t number = 0;
    if (bytes < sizeof number || rand_r(&seed) % 2) {
        LLVMFuzzerMutate(section, bytes, bytes);
        return size;
    }
    uint8_t *at = section + rand_r(&seed) % (bytes / sizeof number) * sizeof number;
    memcpy(&number, at, sizeof number);
    number += rand_r(&seed) % 17 - 8;
    memcpy(at, &number, sizeof number);
    return size;
}

static void save(frl_trainer *trainer, frl_buffer *out) {
    frl_error error;
    char path[FRL_MAX_PATH_BYTES];
    snprintf(path, sizeof path, "%s/run", fuzz_scratch());
    FUZZ_REQUIRE_OK(frl_remove_tree(path, &error), error);
    frl_run_dir *run_dir = frl_run_dir_create(path, "", &error);
    FUZZ_REQUIRE_OK(run_dir, error);
    frl_checkpoint_writer *writer = frl_checkpoint_begin(run_dir, 1, &error);
    FUZZ_REQUIRE_OK(writer, error);
    frl_trainer_save(trainer, writer);
    FUZZ_REQUIRE_OK(frl_checkpoint_commit(writer, 1, &error) && frl_run_dir_close(run_dir, &error), error);

    glob_t found;
    snprintf(path, sizeof path, "%s/run/" FRL_RUN_CHECKPOINT_FOLDER "/*", fuzz_scratch());
    FUZZ_REQUIRE(glob(path, 0, NULL, &found) == 0);
    FUZZ_REQUIRE_OK(frl_file_read(found.gl_pathv[0], MOST_BYTES, out, &error), error);
    globfree(&found);
}

// A seed that no longer restored would leave the target with nothing to do.
static void check_restores(const small_job *job, const frl_buffer *seed) {
    frl_error error;
    frl_trainer *trainer = small_trainer(job);
    frl_checkpoint *checkpoint = frl_checkpoint_open_unchecked(seed->data + 1, seed->size - 1, &error);
    FUZZ_REQUIRE_OK(checkpoint && frl_trainer_restore(trainer, checkpoint, &error), error);
    FUZZ_REQUIRE_OK(small_round(job, trainer, &error), error);
    frl_checkpoint_close(checkpoint);
    frl_trainer_destroy(trainer);
}

static void prepare(void) {
    for (int i = 0; i < SMALL_JOB_COUNT; i++) {
        frl_trainer *trainer = small_trainer(&small_jobs[i]);
        frl_error error;
        for (int round = 0; round < SAVED_ROUNDS; round++)
            FUZZ_REQUIRE_OK(small_round(&small_jobs[i], trainer, &error), error);
        frl_buffer seed = {0};
        frl_buffer_append(&seed, &(uint8_t){i}, 1);
        save(trainer, &seed);
        check_restores(&small_jobs[i], &seed);
        fuzz_add_seed(seed.data, seed.size);
        frl_buffer_free(&seed);
        frl_trainer_destroy(trainer);
    }
    fuzz_add_word("\xff\xff\xff\x7f");
    fuzz_add_word("\xff\xff\x7f\x7f"); // the largest float
}

const fuzz_target fuzz_checkpoint = {"checkpoint", 500, MOST_BYTES, prepare, run, mutate};
