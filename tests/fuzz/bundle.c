// A task's bundle, as it may come over TCP. MuJoCo's own parsers are not run.
#include "core/format/bundle.h"
#include "tests/fuzz/fuzz.h"

#include <stdlib.h>
#include <string.h>

static void write_again(const frl_bundle *bundle, frl_buffer *out) {
    int count = 0;
    for (const frl_bundled_file *file = NULL; (file = frl_bundle_at(bundle, count)); count++)
        FUZZ_REQUIRE(frl_bundle_find(bundle, file->name) == file);
    FUZZ_REQUIRE(count > 0);
    frl_bundled_file *reversed = calloc((size_t)count, sizeof *reversed);
    FUZZ_REQUIRE(reversed);
    for (int i = 0; i < count; i++)
        reversed[i] = *frl_bundle_at(bundle, count - 1 - i);
    frl_error error = {0};
    FUZZ_REQUIRE_OK(frl_bundle_write(frl_bundle_task(bundle), frl_bundle_model(bundle)->name, reversed, count,
                                     out, &error),
                    error);
    free(reversed);
}

static void run(const uint8_t *data, size_t size) {
    frl_error error = {0};
    frl_bundle *bundle = frl_bundle_open(data, size, &error);
    if (!bundle) {
        fuzz_check_refusal(&error);
        return;
    }
    frl_buffer bytes = {0};
    write_again(bundle, &bytes);
    frl_bundle *copy = frl_bundle_open(bytes.data, bytes.size, &error);
    FUZZ_REQUIRE_OK(copy, error);
    FUZZ_REQUIRE(frl_bundle_hash(copy) == frl_bundle_hash(bundle));
    frl_bundle_close(copy);
    frl_bundle_close(bundle);
    frl_buffer_free(&bytes);
}

static void prepare(void) {
    const frl_bundled_file task = {"task.yaml", "model: a.xml", 12};
    const frl_bundled_file files[] = {
        {"a.xml", "<mujoco/>", 9}, {"../robot/b.stl", "\0\1\2", 3}, {"/empty", "", 0}};
    frl_buffer bytes = {0};
    frl_error error = {0};
    FUZZ_REQUIRE_OK(frl_bundle_write(&task, "a.xml", files, FRL_COUNT(files), &bytes, &error), error);
    fuzz_add_seed(bytes.data, bytes.size);
    frl_buffer_free(&bytes);
    static const char *const words[] = {"\"\"", "\"F32\"", "\"U8\"", "\\u0000", "\\n", "null", "[]"};
    fuzz_add_words(words, FRL_COUNT(words));
}

const fuzz_target fuzz_bundle = {"bundle", 5000, 2048, prepare, run, fuzz_mutate_safetensors};
