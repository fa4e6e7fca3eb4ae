// fuzzer --list                                    the targets, with their brief runs and longest inputs
// fuzzer --target=NAME --prepare=DIR               writes DIR/seeds/ and DIR/dictionary
// fuzzer --target=NAME [-FLAG=VALUE]... PATH...    libFuzzer, which passes over flags with two dashes
#include "backends/backends.h"
#include "core/base/file.h"
#include "tests/fuzz/fuzz.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static const fuzz_target *const targets[] = {
    &fuzz_grpc_bytes, &fuzz_grpc_calls, &fuzz_job_file,   &fuzz_sweep_file, &fuzz_zoo_file, &fuzz_policy,
    &fuzz_checkpoint, &fuzz_dataset,    &fuzz_metrics,    &fuzz_run_dir,    &fuzz_words,    &fuzz_slots,
    &fuzz_stored_job, &fuzz_bundle,     &fuzz_expression, &fuzz_task_file};

enum { EXIT_SKIPPED = 3 };

static const fuzz_target *target;
static char seed_folder[FRL_MAX_PATH_BYTES];
static FILE *dictionary;
static char scratch[FRL_MAX_PATH_BYTES];

void fuzz_fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    abort();
}

void fuzz_check_refusal(const frl_error *error) {
    if (error->code != FRL_BAD_INPUT || !error->message[0])
        fuzz_fail("refused with code %d: %s", (int)error->code, error->message);
}

void fuzz_add_seed(const void *data, size_t size) {
    static int count;
    char path[FRL_MAX_PATH_BYTES + 16];
    snprintf(path, sizeof path, "%s/%03d", seed_folder, count++);
    FUZZ_REQUIRE(size <= (size_t)target->max_bytes);
    FILE *file = fopen(path, "wb");
    FUZZ_REQUIRE(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}

void fuzz_add_text_seed(const char *text) {
    fuzz_add_seed(text, strlen(text));
}

void fuzz_add_word(const char *word) {
    fputc('"', dictionary);
    for (; *word; word++)
        fprintf(dictionary, "\\x%02x", (unsigned char)*word);
    fputs("\"\n", dictionary);
}

void fuzz_add_words(const char *const *words, size_t count) {
    for (size_t i = 0; i < count; i++)
        fuzz_add_word(words[i]);
}

static void remove_scratch(void) {
    frl_error ignored;
    frl_remove_tree(scratch, &ignored);
}

const char *fuzz_scratch(void) {
    if (!scratch[0]) {
        snprintf(scratch, sizeof scratch, "%s/fuzz-XXXXXX", frl_temporary_folder());
        FUZZ_REQUIRE(mkdtemp(scratch) && atexit(remove_scratch) == 0);
    }
    return scratch;
}

const char *fuzz_file_of(const void *data, size_t size) {
    static char path[32];
    static int descriptor = -1;
    if (descriptor < 0) {
        descriptor = memfd_create("input", MFD_CLOEXEC);
        snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    }
    FUZZ_REQUIRE(pwrite(descriptor, data, size, 0) == (ssize_t)size && ftruncate(descriptor, size) == 0);
    return path;
}

static void prepare(const char *folder) {
    char path[FRL_MAX_PATH_BYTES];
    frl_error error;
    FUZZ_REQUIRE_OK(frl_path_join(seed_folder, sizeof seed_folder, folder, "seeds", &error) &&
                        frl_remove_tree(seed_folder, &error) &&
                        frl_make_directories(seed_folder, 0777, &error) &&
                        frl_path_join(path, sizeof path, folder, "dictionary", &error),
                    error);
    FUZZ_REQUIRE(dictionary = fopen(path, "w"));
    target->prepare();
    FUZZ_REQUIRE(fclose(dictionary) == 0);
}

static const char *find_flag(char **words, const char *flag) {
    for (; *words; words++)
        if (strncmp(*words, flag, strlen(flag)) == 0)
            return *words + strlen(flag);
    return NULL;
}

// libFuzzer itself writes to the corpus, and to the folder for its findings.
static void confine(char **words) {
    const char *folders[] = {fuzz_scratch(), find_flag(words, "--prepare="),
                             find_flag(words, "-artifact_prefix="), NULL};
    for (words++; *words && !folders[3]; words++)
        folders[3] = **words == '-' ? NULL : *words;
    if (!fuzz_confine_writes(folders, FRL_COUNT(folders))) {
        fprintf(stderr, "%s: SKIPPED; it needs Landlock as in Linux 6.2, to confine the daemon\n",
                target->name);
        exit(EXIT_SKIPPED);
    }
}

int LLVMFuzzerInitialize(int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);

int LLVMFuzzerInitialize(int *count, char ***words) {
    (void)count;
    if (find_flag(*words, "--list")) {
        for (size_t i = 0; i < FRL_COUNT(targets); i++)
            printf("%s %d %d\n", targets[i]->name, targets[i]->brief_runs, targets[i]->max_bytes);
        exit(0);
    }
    const char *name = find_flag(*words, "--target=");
    for (size_t i = 0; name && i < FRL_COUNT(targets); i++)
        if (strcmp(targets[i]->name, name) == 0)
            target = targets[i];
    if (!target) {
        fputs("fuzzer: give --target=NAME; --list shows the names\n", stderr);
        exit(FRL_EXIT_BAD_INPUT);
    }
    if (target->writes)
        confine(*words);
    frl_backends_init();
    const char *folder = find_flag(*words, "--prepare=");
    if (folder) {
        prepare(folder);
        exit(0);
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    target->run(data, size);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed) {
    return target->mutate ? target->mutate(data, size, capacity, seed)
                          : LLVMFuzzerMutate(data, size, capacity);
}
