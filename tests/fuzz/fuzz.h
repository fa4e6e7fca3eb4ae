// What the fuzz targets share. One program holds them all; main.c has their table.
#pragma once

#include "core/base/buffer.h"

#include <stdint.h>

typedef struct {
    const char *name;
    int brief_runs; // that `./dev test fuzz` makes
    int max_bytes;  // of an input

    void (*prepare)(void); // calls fuzz_add_seed and fuzz_add_word
    void (*run)(const uint8_t *data, size_t size);
    // Returns the new size. NULL leaves it to libFuzzer.
    size_t (*mutate)(uint8_t *data, size_t size, size_t capacity, unsigned seed);
    bool writes; // files that an input names, so it runs only if confined
} fuzz_target;

extern const fuzz_target fuzz_grpc_bytes, fuzz_grpc_calls, fuzz_job_file, fuzz_sweep_file, fuzz_zoo_file,
    fuzz_policy, fuzz_checkpoint, fuzz_dataset, fuzz_metrics, fuzz_run_dir, fuzz_words, fuzz_slots,
    fuzz_stored_job, fuzz_bundle, fuzz_expression, fuzz_task_file;

// libFuzzer takes the abort for a finding, and keeps the input.
_Noreturn void fuzz_fail(const char *format, ...) FRL_PRINTF(1);
#define FUZZ_REQUIRE(condition) \
    ((condition) ? (void)0 : fuzz_fail("%s:%d: %s", __FILE__, __LINE__, #condition))
#define FUZZ_REQUIRE_OK(call, error) \
    ((call) ? (void)0 : fuzz_fail("%s:%d: %s", __FILE__, __LINE__, (error).message))

// A refusal must blame the input, and say something. Start the error zeroed.
void fuzz_check_refusal(const frl_error *error);

void fuzz_add_seed(const void *data, size_t size);
void fuzz_add_text_seed(const char *text);
void fuzz_add_word(const char *word); // to the dictionary
void fuzz_add_words(const char *const *words, size_t count);
void fuzz_add_yaml_words(void); // YAML's syntax, and every setting

// A folder that goes with the process.
const char *fuzz_scratch(void);

// A path at which the bytes can be read until the next call.
const char *fuzz_file_of(const void *data, size_t size);

// From now on this process can write only below those that are folders. False if the kernel cannot see to
// that.
bool fuzz_confine_writes(const char *const *folders, int count);

// The size and the start of one of a checkpoint's sections, counted round and round. 0 if they cannot be
// told.
size_t fuzz_find_section(const uint8_t *data, size_t size, unsigned number, size_t *start);

// libFuzzer's own mutations, of bytes.
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);

// Those, or changes of whole numbers, words and braced objects, which leave JSON and YAML well formed.
size_t fuzz_mutate_text(uint8_t *data, size_t size, size_t capacity, unsigned seed);

// Mutates the header as text and keeps its length right, or else mutates the tensors.
size_t fuzz_mutate_safetensors(uint8_t *data, size_t size, size_t capacity, unsigned seed);
