// Reads a dataset file through a mapping.
#include "core/base/file.h"
#include "core/format/dataset_layout.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { RESIDENT_BYTES = 4 << 20 };

struct frl_dataset {
    void *mapping;
    size_t bytes;
    frl_dataset_summary summary;
    const void *arrays[FRL_DATASET_MOST_ARRAYS];
    frl_safetensors *header; // only while it is opened
};

static frl_stored_tensor image_array(const frl_dataset_summary *summary, int index) {
    static const char *const names[] = {"image_0", "image_1", "image_2", "image_3",
                                        "image_4", "image_5", "image_6", "image_7"};
    static_assert(FRL_COUNT(names) == FRL_MAX_IMAGES, "each has a name");
    const frl_dataset_image *image = &summary->images.at[index];
    frl_stored_tensor array = {
        names[index], FRL_STORED_U8, 1 + image->rank, {summary->steps + summary->episodes}, NULL};
    for (int axis = 0; axis < image->rank; axis++)
        array.shape[1 + axis] = image->shape[axis];
    return array;
}

frl_stored_tensor frl_dataset_array(const frl_dataset_summary *summary, int array) {
    if (array >= FRL_DATASET_IMAGES)
        return image_array(summary, array - FRL_DATASET_IMAGES);
    int64_t steps = summary->steps;
    int64_t episodes = summary->episodes;
    const frl_stored_tensor arrays[FRL_DATASET_IMAGES] = {
        {"observations", FRL_STORED_F32, 2, {steps + episodes, summary->observation_size}, NULL},
        {"actions", FRL_STORED_F32, 2, {steps, summary->action_size}, NULL},
        {"rewards", FRL_STORED_F32, 1, {steps}, NULL},
        {"episode_lengths", FRL_STORED_I32, 1, {episodes}, NULL},
        {"episode_terminated", FRL_STORED_U8, 1, {episodes}, NULL},
    };
    return arrays[array];
}

const char *frl_dataset_action_word(frl_dataset_actions kind) {
    static const char *const words[] = {"unstated", "continuous", "discrete"};
    return words[kind];
}

void frl_dataset_name_env(frl_dataset_origin *origin, const char *env) {
    size_t length = 0;
    while (env && env[length] >= ' ' && env[length] <= '~')
        length++;
    if (env && !env[length] && length < sizeof origin->env)
        memcpy(origin->env, env, length + 1);
}

// 0 if the file does not say.
static int read_count(const frl_safetensors *file, const char *name) {
    const char *text = frl_safetensors_metadata(file, name);
    long count = text ? strtol(text, NULL, 10) : 0;
    return count > 0 && count <= INT32_MAX ? (int)count : 0;
}

static frl_dataset_origin read_origin(const frl_safetensors *file) {
    frl_dataset_origin origin = {.action_repeat = read_count(file, "action_repeat")};
    frl_dataset_name_env(&origin, frl_safetensors_metadata(file, "env"));
    return origin;
}

static bool read_metadata(const frl_safetensors *file, frl_dataset_summary *summary, frl_error *error) {
    const char *format = frl_safetensors_metadata(file, "format");
    if (!format || strcmp(format, FRL_DATASET_FORMAT) != 0)
        return frl_fail(error, FRL_BAD_INPUT,
                        "it is a safetensors file, but not a dataset: its metadata `format` is \"%.50s\", "
                        "not \"" FRL_DATASET_FORMAT "\"",
                        format ? format : "");
    const char *version = frl_safetensors_metadata(file, "format_version");
    if (!version || strcmp(version, FRL_DATASET_VERSION) != 0)
        return frl_fail(error, FRL_BAD_INPUT,
                        "it has format version \"%.20s\", and fastrl " FRL_VERSION
                        " reads version " FRL_DATASET_VERSION "; upgrade fastrl if the file is newer",
                        version ? version : "");
    summary->origin = read_origin(file);
    summary->critic_only_size = read_count(file, "critic_only_size");
    summary->mask_size = read_count(file, "mask_size");
    const char *kind = frl_safetensors_metadata(file, "action_kind");
    for (int i = FRL_DATASET_UNSTATED; kind && i <= FRL_DATASET_DISCRETE; i++) {
        summary->action_kind = (frl_dataset_actions)i;
        if (strcmp(kind, frl_dataset_action_word(summary->action_kind)) == 0)
            return true;
    }
    return !kind ||
           frl_fail(error, FRL_BAD_INPUT,
                    "its metadata `action_kind` must be continuous, discrete or unstated, not \"%.50s\"",
                    kind);
}

static bool find_arrays(const frl_safetensors *file, const frl_stored_tensor **found, frl_error *error) {
    for (int i = 0; i < FRL_DATASET_IMAGES; i++) {
        frl_stored_tensor wanted = frl_dataset_array(&(frl_dataset_summary){0}, i);
        if (!(found[i] = frl_safetensors_find(file, wanted.name)))
            return frl_fail(error, FRL_BAD_INPUT, "the field `%s` is missing", wanted.name);
        if (found[i]->type != wanted.type || found[i]->rank != wanted.rank)
            return frl_fail(error, FRL_BAD_INPUT, "`%s` must be a %d-dimensional array of %s", wanted.name,
                            wanted.rank, frl_stored_type_name(wanted.type));
        if (wanted.type != FRL_STORED_U8 && (uintptr_t)found[i]->data % sizeof(float) != 0)
            return frl_fail(error, FRL_BAD_INPUT,
                            "`%s` is not aligned in the file; save it again with the safetensors package",
                            wanted.name);
    }
    return true;
}

static bool find_images(const frl_safetensors *file, frl_dataset_summary *summary,
                        const frl_stored_tensor **found, frl_error *error) {
    for (int i = FRL_DATASET_IMAGES; i < FRL_DATASET_MOST_ARRAYS; i++) {
        const frl_stored_tensor *array = found[i] =
            frl_safetensors_find(file, frl_dataset_array(summary, i).name);
        if (!array)
            break;
        if (array->type != FRL_STORED_U8)
            return frl_fail(error, FRL_BAD_INPUT, "`%s` must be an array of U8", array->name);
        if (!frl_dataset_add_image(&summary->images, array->name, array->rank - 1, array->shape + 1, error))
            return false;
    }
    return true;
}

static bool read_width(const frl_stored_tensor *array, int least, int limit, int *width, frl_error *error) {
    *width = (int)FRL_MIN(array->shape[1], limit);
    return (array->shape[1] >= least && array->shape[1] <= limit) ||
           frl_fail(error, FRL_BAD_INPUT,
                    "`%s` has %" PRId64 " numbers in a row, and must have from %d to %d", array->name,
                    array->shape[1], least, limit);
}

static bool count_steps(frl_dataset *dataset, frl_error *error) {
    frl_dataset_summary *summary = &dataset->summary;
    const int32_t *lengths = dataset->arrays[FRL_DATASET_LENGTHS];
    const uint8_t *terminated = dataset->arrays[FRL_DATASET_TERMINATED];
    for (int64_t i = 0; i < summary->episodes; i++) {
        if (lengths[i] < 1)
            return frl_fail(error, FRL_BAD_INPUT,
                            "episode %" PRId64 ": `episode_lengths` is %d, and must be at least 1", i,
                            (int)lengths[i]);
        if (terminated[i] > 1)
            return frl_fail(error, FRL_BAD_INPUT,
                            "episode %" PRId64 ": `episode_terminated` is %d, and must be 0 or 1", i,
                            terminated[i]);
        if ((summary->steps += lengths[i]) > FRL_MAX_DATASET_STEPS)
            return frl_fail(error, FRL_BAD_INPUT, "it has more than the limit of %d steps",
                            FRL_MAX_DATASET_STEPS);
    }
    return summary->steps > 0 || frl_fail(error, FRL_BAD_INPUT, "it is empty: it has no episodes");
}

static bool check_rows(const frl_dataset_summary *summary, const frl_stored_tensor **found, int array,
                       frl_error *error) {
    frl_stored_tensor wanted = frl_dataset_array(summary, array);
    return found[array]->shape[0] == wanted.shape[0] ||
           frl_fail(error, FRL_BAD_INPUT,
                    "`%s` has %" PRId64 " rows, and `episode_lengths` calls for %" PRId64, wanted.name,
                    found[array]->shape[0], wanted.shape[0]);
}

static bool read_layout(void *context, frl_error *error) {
    frl_dataset *dataset = context;
    const frl_safetensors *file = dataset->header =
        frl_safetensors_open(dataset->mapping, dataset->bytes, error);
    frl_dataset_summary *summary = &dataset->summary;
    const frl_stored_tensor *found[FRL_DATASET_MOST_ARRAYS];
    if (!file || !read_metadata(file, summary, error) || !find_arrays(file, found, error) ||
        !find_images(file, summary, found, error))
        return false;
    for (int i = 0; i < frl_dataset_arrays(summary); i++)
        dataset->arrays[i] = found[i]->data;
    summary->episodes = found[FRL_DATASET_LENGTHS]->shape[0];
    bool sound =
        check_rows(summary, found, FRL_DATASET_TERMINATED, error) && count_steps(dataset, error) &&
        read_width(found[FRL_DATASET_OBSERVATIONS], summary->images.count ? 0 : 1, FRL_MAX_OBSERVATION_SIZE,
                   &summary->observation_size, error) &&
        read_width(found[FRL_DATASET_ACTIONS], 1, FRL_MAX_ACTION_SIZE, &summary->action_size, error) &&
        check_rows(summary, found, FRL_DATASET_OBSERVATIONS, error) &&
        check_rows(summary, found, FRL_DATASET_ACTIONS, error) &&
        check_rows(summary, found, FRL_DATASET_REWARDS, error);
    for (int i = FRL_DATASET_IMAGES; sound && i < frl_dataset_arrays(summary); i++)
        sound = check_rows(summary, found, i, error);
    return sound;
}

static bool map_file(frl_dataset *dataset, int descriptor, frl_error *error) {
    struct stat status;
    if (fstat(descriptor, &status) != 0 || !S_ISREG(status.st_mode))
        return frl_fail(error, FRL_BAD_INPUT, "it is not a regular file");
    if (status.st_size == 0)
        return frl_fail(error, FRL_BAD_INPUT, "the file is empty");
    if (status.st_size > FRL_MAX_DATASET_BYTES)
        return frl_fail(error, FRL_BAD_INPUT, "it is larger than the limit of %lld GiB",
                        FRL_MAX_DATASET_BYTES >> 30);
    void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_SHARED, descriptor, 0);
    if (mapping == MAP_FAILED)
        return frl_fail(error, FRL_IO_FAILED, "cannot map it into memory: %s", frl_errno_text(errno));
    dataset->mapping = mapping;
    dataset->bytes = (size_t)status.st_size;
    return true;
}

frl_dataset *frl_dataset_open_descriptor(int descriptor, frl_error *error) {
    frl_dataset *dataset = calloc(1, sizeof *dataset);
    if (!dataset) {
        frl_error_set(error, FRL_NO_MEMORY, "out of memory while opening a dataset");
        return NULL;
    }
    bool ok = map_file(dataset, descriptor, error) && frl_dataset_guard(read_layout, dataset, error);
    frl_safetensors_close(dataset->header);
    if (ok)
        return dataset;
    frl_dataset_close(dataset);
    return NULL;
}

frl_dataset *frl_dataset_open(const char *path, frl_error *error) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0) {
        frl_error_set(error, errno == ENOENT ? FRL_NOT_FOUND : FRL_BAD_INPUT, "cannot read it: %s",
                      frl_errno_text(errno));
        return NULL;
    }
    frl_dataset *dataset = frl_dataset_open_descriptor(descriptor, error);
    close(descriptor);
    return dataset;
}

void frl_dataset_close(frl_dataset *dataset) {
    if (dataset && dataset->mapping)
        munmap(dataset->mapping, dataset->bytes);
    free(dataset);
}

const frl_dataset_summary *frl_dataset_summarize(const frl_dataset *dataset) {
    return &dataset->summary;
}

void frl_dataset_release_pages(const frl_dataset *dataset) {
    madvise(dataset->mapping, dataset->bytes, MADV_DONTNEED);
}

bool frl_dataset_next(const frl_dataset *dataset, frl_dataset_episode *episode) {
    const frl_dataset_summary *summary = &dataset->summary;
    int64_t index = episode->steps ? episode->index + 1 : 0;
    int64_t first = episode->first_step + episode->steps;

    int64_t step_bytes = frl_dataset_step_bytes(summary);
    if (index == summary->episodes ||
        first * step_bytes / RESIDENT_BYTES != episode->first_step * step_bytes / RESIDENT_BYTES)
        frl_dataset_release_pages(dataset);
    if (index == summary->episodes)
        return false;

    const void *const *arrays = dataset->arrays;
    *episode = (frl_dataset_episode){
        .index = index,
        .first_step = first,
        .steps = ((const int32_t *)arrays[FRL_DATASET_LENGTHS])[index],
        .observations =
            (const float *)arrays[FRL_DATASET_OBSERVATIONS] + (first + index) * summary->observation_size,
        .actions = (const float *)arrays[FRL_DATASET_ACTIONS] + first * summary->action_size,
        .rewards = (const float *)arrays[FRL_DATASET_REWARDS] + first,
        .terminated = ((const uint8_t *)arrays[FRL_DATASET_TERMINATED])[index],
    };
    for (int i = 0; i < summary->images.count; i++)
        episode->images[i] =
            (const uint8_t *)arrays[FRL_DATASET_IMAGES + i] + (first + index) * summary->images.at[i].bytes;
    return true;
}
