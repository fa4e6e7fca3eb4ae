#include "core/format/bundle.h"

#include "core/base/utf8.h"
#include "core/format/safetensors.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

// Each file is a tensor of bytes under its name. No file has an empty name, so the task takes that one.
#define FORMAT "fastrl-bundle"
#define VERSION "1"
#define TASK_TENSOR ""

struct frl_bundle {
    frl_safetensors *stored; // owns the names
    frl_bundled_file task;
    const frl_bundled_file *model;
    int count;
    frl_bundled_file files[]; // by name
};

static int compare_files(const void *left, const void *right) {
    return strcmp(((const frl_bundled_file *)left)->name, ((const frl_bundled_file *)right)->name);
}

static int compare_tensors(const void *left, const void *right) {
    return strcmp(((const frl_stored_tensor *)left)->name, ((const frl_stored_tensor *)right)->name);
}

// Names go into messages, so they hold nothing that a terminal would act on.
static bool check_name(const char *name, frl_error *error) {
    size_t length = strlen(name);
    bool plain = length > 0 && length < FRL_MAX_BUNDLE_NAME_BYTES && frl_utf8_valid(name, length);
    for (size_t i = 0; plain && i < length; i++)
        plain = (unsigned char)name[i] >= ' ' && name[i] != 0x7F;
    return plain ||
           frl_fail(error, FRL_BAD_INPUT,
                    "the name of each file of a task must be 1 to %d bytes of UTF-8, with no control "
                    "character; rename the file",
                    FRL_MAX_BUNDLE_NAME_BYTES - 1);
}

static bool check_size(int count, size_t bytes, size_t task_bytes, frl_error *error) {
    if (count > FRL_MAX_BUNDLE_FILES)
        return frl_fail(error, FRL_BAD_INPUT, "the model has more than the limit of %d files",
                        FRL_MAX_BUNDLE_FILES);
    if (task_bytes > FRL_MAX_JOB_FILE_BYTES)
        return frl_fail(error, FRL_BAD_INPUT, "the task file is larger than the limit of %d MiB",
                        FRL_MAX_JOB_FILE_BYTES >> 20);
    return bytes <= FRL_MAX_BUNDLE_BYTES ||
           frl_fail(error, FRL_BAD_INPUT,
                    "the task and its model's files are larger than the limit of %d MiB; use coarser meshes "
                    "and textures",
                    FRL_MAX_BUNDLE_BYTES >> 20);
}

static frl_stored_tensor as_tensor(const char *name, const frl_bundled_file *file) {
    return (frl_stored_tensor){
        .name = name, .type = FRL_STORED_U8, .rank = 1, .shape = {(int64_t)file->size}, .data = file->data};
}

bool frl_bundle_write(const frl_bundled_file *task, const char *model, const frl_bundled_file *files,
                      int count, frl_buffer *out, frl_error *error) {
    frl_stored_tensor *tensors = calloc((size_t)count + 1, sizeof *tensors);
    if (!tensors)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory while bundling a task");
    tensors[count] = as_tensor(TASK_TENSOR, task);
    bool ok = check_name(task->name, error);
    for (int i = 0; ok && i < count; i++) {
        tensors[i] = as_tensor(files[i].name, &files[i]);
        ok = check_name(files[i].name, error);
    }
    if (ok)
        qsort(tensors, (size_t)count + 1, sizeof *tensors, compare_tensors);

    frl_stored_text metadata[] = {
        {"format", FORMAT}, {"format_version", VERSION}, {"task", task->name}, {"model", model}};
    size_t start = out->size;
    ok = ok && frl_safetensors_write(tensors, count + 1, metadata, FRL_COUNT(metadata), out, error) &&
         check_size(count, out->size - start, task->size, error);
    free(tensors);
    return ok;
}

static bool check_format(const frl_safetensors *stored, frl_error *error) {
    const char *format = frl_safetensors_metadata(stored, "format");
    const char *version = frl_safetensors_metadata(stored, "format_version");
    if (!format || !version || strcmp(format, FORMAT) != 0)
        return frl_fail(error, FRL_BAD_INPUT, "not a bundle of a task file and its model");
    return strcmp(version, VERSION) == 0 ||
           frl_fail(error, FRL_BAD_INPUT,
                    "the task's bundle has format version %ld, and this fastrl reads " VERSION
                    "; use the same fastrl everywhere",
                    strtol(version, NULL, 10));
}

static bool fail_damaged(const char *why, frl_error *error) {
    return frl_fail(error, FRL_BAD_INPUT, "the task's bundle is damaged: %s; submit the task file again",
                    why);
}

static bool list_files(frl_bundle *bundle, frl_error *error) {
    const char *task = frl_safetensors_metadata(bundle->stored, "task");
    const char *model = frl_safetensors_metadata(bundle->stored, "model");
    if (!task || !model)
        return fail_damaged("it does not name its task and model", error);
    const frl_stored_tensor *tensor = NULL;
    for (int i = 0; (tensor = frl_safetensors_at(bundle->stored, i)); i++) {
        if (tensor->type != FRL_STORED_U8 || tensor->rank != 1)
            return fail_damaged("a tensor is not a row of bytes", error);
        bool is_task = strcmp(tensor->name, TASK_TENSOR) == 0;
        frl_bundled_file *file = is_task ? &bundle->task : &bundle->files[bundle->count++];
        *file = (frl_bundled_file){is_task ? task : tensor->name, tensor->data, frl_stored_bytes(tensor)};
        if (!check_name(file->name, error))
            return false;
    }
    qsort(bundle->files, (size_t)bundle->count, sizeof *bundle->files, compare_files);
    bundle->model = frl_bundle_find(bundle, model);
    return (bundle->task.name && bundle->model) || fail_damaged("its task or model is missing", error);
}

frl_bundle *frl_bundle_open(const void *data, size_t size, frl_error *error) {
    if (!check_size(0, size, 0, error))
        return NULL;
    frl_safetensors *stored = frl_safetensors_open(data, size, error);
    if (!stored) {
        frl_error_prefix(error, "the task's bundle");
        return NULL;
    }
    size_t tensors = 0;
    while (frl_safetensors_at(stored, (int)tensors))
        tensors++;
    frl_bundle *bundle = calloc(1, sizeof *bundle + tensors * sizeof *bundle->files);
    if (!bundle) {
        frl_safetensors_close(stored);
        frl_error_set(error, FRL_NO_MEMORY, "out of memory while reading a task's bundle");
        return NULL;
    }
    bundle->stored = stored;
    if (check_format(stored, error) && list_files(bundle, error) &&
        check_size(bundle->count, size, bundle->task.size, error))
        return bundle;
    frl_bundle_close(bundle);
    return NULL;
}

void frl_bundle_close(frl_bundle *bundle) {
    if (bundle)
        frl_safetensors_close(bundle->stored);
    free(bundle);
}

const frl_bundled_file *frl_bundle_task(const frl_bundle *bundle) {
    return &bundle->task;
}

const frl_bundled_file *frl_bundle_model(const frl_bundle *bundle) {
    return bundle->model;
}

const frl_bundled_file *frl_bundle_at(const frl_bundle *bundle, int index) {
    return index >= 0 && index < bundle->count ? &bundle->files[index] : NULL;
}

const frl_bundled_file *frl_bundle_find(const frl_bundle *bundle, const char *name) {
    frl_bundled_file wanted = {.name = name};
    return bsearch(&wanted, bundle->files, (size_t)bundle->count, sizeof wanted, compare_files);
}

uint64_t frl_bundle_hash(const frl_bundle *bundle) {
    uint64_t hash = XXH3_64bits(bundle->task.data, bundle->task.size);
    hash = XXH3_64bits_withSeed(bundle->model->name, strlen(bundle->model->name), hash);
    for (int i = 0; i < bundle->count; i++) {
        const frl_bundled_file *file = &bundle->files[i];
        hash = XXH3_64bits_withSeed(file->name, strlen(file->name), hash);
        hash = XXH3_64bits_withSeed(file->data, file->size, hash);
    }
    return hash;
}
