// Minari's layout: a group `episode_N` for each episode, with one more observation than it has steps.
#include "client/cli/hdf5/minari_spaces.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EPISODE_PREFIX "episode_"

enum { ACTIONS, REWARDS, TERMINATIONS, TRUNCATIONS, STEP_FIELDS };

typedef struct {
    frl_conversion *conversion;
    frl_minari_spaces spaces; // after the first episode, with every width known
    frl_dataset_summary shape;
    float *observation;

    // Of the episode at hand.
    frl_hdf5_array fields[STEP_FIELDS];
    frl_hdf5_array parts[FRL_MAX_DATASET_PARTS];
    int64_t step; // that is being read, or -1
} reader;

static herr_t count_episode(hid_t group, const char *name, const H5L_info_t *link, void *count) {
    (void)group, (void)link;
    size_t length = strlen(EPISODE_PREFIX);
    if (strncmp(name, EPISODE_PREFIX, length) == 0 && name[length] >= '0' && name[length] <= '9')
        ++*(int64_t *)count;
    return 0;
}

// Negative if the list is damaged.
static int64_t count_episodes(hid_t file) {
    int64_t count = 0;
    return H5Literate(file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, count_episode, &count) < 0 ? -1 : count;
}

bool frl_is_minari(const frl_conversion *conversion) {
    H5G_info_t root = {0};
    return !frl_hdf5_has(conversion->file, "observations") && H5Gget_info(conversion->file, &root) >= 0 &&
           (root.nlinks == 0 || count_episodes(conversion->file) != 0);
}

static bool expect_width(const frl_hdf5_array *array, int *width, frl_error *error) {
    *width = *width ? *width : array->width;
    return array->width == *width ||
           frl_fail(error, FRL_BAD_INPUT, "`%s` has %d numbers in a row, and the dataset's space has %d",
                    array->name, array->width, *width);
}

static bool open_part(reader *r, hid_t group, int index, frl_error *error) {
    frl_minari_part *part = &r->spaces.parts[index];
    frl_hdf5_array *array = &r->parts[index];
    if (frl_hdf5_array_open(array, group, part->name, FRL_MAX_OBSERVATION_SIZE, error) &&
        expect_width(array, &part->width, error))
        return frl_hdf5_expect_rows(array, r->fields[ACTIONS].rows + 1, ", one more than `actions`", error);
    if (part->image && array->id > 0 && array->rank <= 2)
        frl_error_set(error, FRL_BAD_INPUT,
                      "`%s` holds JPEG images, which fastrl does not decode; record with jpeg_encoding=False",
                      part->name);
    return false;
}

// The first episode shows which parts are images.
static bool find_images(reader *r, frl_error *error) {
    frl_dataset_images images = {0};
    for (int i = 0; i < r->spaces.part_count; i++) {
        frl_minari_part *part = &r->spaces.parts[i];
        part->pixels &= r->conversion->writer || frl_hdf5_looks_like_image(&r->parts[i]);
        if (part->pixels && !frl_hdf5_take_image(&r->parts[i], &images, error))
            return false;
    }
    if (!r->conversion->writer)
        r->shape.images = images;
    return memcmp(&images, &r->shape.images, sizeof images) == 0 ||
           frl_fail(error, FRL_BAD_INPUT, "its images have another shape than those of episode 0");
}

static bool open_arrays(reader *r, hid_t group, frl_error *error) {
    static const char *const names[STEP_FIELDS] = {"actions", "rewards", "terminations", "truncations"};
    const frl_hdf5_array *actions = &r->fields[ACTIONS];
    for (int i = 0; i < STEP_FIELDS; i++)
        if (!frl_hdf5_array_open(&r->fields[i], group, names[i], i == ACTIONS ? FRL_MAX_ACTION_SIZE : 1,
                                 error) ||
            !frl_hdf5_expect_rows(&r->fields[i], actions->rows, ", as `actions` has", error))
            return false;
    if (actions->rows == 0)
        return frl_fail(error, FRL_BAD_INPUT, "it is empty: `actions` has no rows");
    for (int i = 0; i < r->spaces.part_count; i++)
        if (!open_part(r, group, i, error))
            return false;
    return expect_width(actions, &r->spaces.action_width, error) && find_images(r, error);
}

static int flat_width(const frl_minari_part *part) {
    return part->pixels ? 0 : part->count ? part->count : part->width;
}

static bool start_writing(reader *r, frl_error *error) {
    frl_dataset_summary *shape = &r->shape;
    shape->action_size = r->spaces.action_width;
    shape->action_kind = r->spaces.action_kind;
    shape->origin = r->spaces.origin;
    for (int i = 0; i < r->spaces.part_count; i++)
        shape->observation_size += flat_width(&r->spaces.parts[i]);
    if (shape->observation_size > FRL_MAX_OBSERVATION_SIZE)
        return frl_fail(error, FRL_BAD_INPUT, "`observations` has %d numbers a step, and the limit is %d",
                        shape->observation_size, FRL_MAX_OBSERVATION_SIZE);
    if (!(r->observation = calloc(frl_dataset_observation_floats(shape), sizeof *r->observation)))
        return frl_fail(error, FRL_NO_MEMORY, "out of memory for an observation");
    frl_conversion *conversion = r->conversion;
    conversion->writer = frl_dataset_writer_create(conversion->descriptor, conversion->folder, shape, error);
    return conversion->writer != NULL;
}

static bool make_one_hot(const frl_minari_part *part, float *values, frl_error *error) {
    double index = (double)values[0] - part->start;
    if (index != floor(index) || index < 0 || index >= part->count)
        return frl_fail(error, FRL_BAD_INPUT, "`%s` is %g, and its space has the whole numbers from %d to %d",
                        part->name, values[0], part->start, part->start + part->count - 1);
    memset(values, 0, part->count * sizeof *values);
    values[(int)index] = 1;
    return true;
}

static bool read_observation(reader *r, frl_error *error) {
    float *out = r->observation;
    uint8_t *pixels = (uint8_t *)(out + r->shape.observation_size);
    bool ok = true;
    for (int i = 0; ok && i < r->spaces.part_count; i++) {
        const frl_minari_part *part = &r->spaces.parts[i];
        if (part->pixels) {
            ok = frl_hdf5_read_pixels(&r->parts[i], r->step, pixels, error);
            pixels += part->width;
        } else {
            ok = frl_hdf5_read_floats(&r->parts[i], r->step, out, error) &&
                 (!part->count || make_one_hot(part, out, error));
            out += flat_width(part);
        }
    }
    return ok;
}

static bool read_end_flag(reader *r, int field, bool *flag, frl_error *error) {
    frl_hdf5_array *array = &r->fields[field];
    return frl_hdf5_read_flag(array, r->step, flag, error) &&
           (!*flag || r->step == array->rows - 1 ||
            frl_fail(error, FRL_BAD_INPUT, "`%s` is set before the episode's last step, %" PRId64,
                     array->name, array->rows - 1));
}

static bool copy_steps(reader *r, frl_error *error) {
    frl_dataset_writer *writer = r->conversion->writer;
    bool terminated = false;
    bool truncated = false;
    r->step = 0;
    if (!read_observation(r, error))
        return false;
    frl_dataset_begin_episode(writer, r->observation);
    while (r->step < r->fields[ACTIONS].rows) {
        float action[FRL_MAX_ACTION_SIZE];
        float reward = 0;
        if (!frl_hdf5_read_floats(&r->fields[ACTIONS], r->step, action, error) ||
            !frl_hdf5_read_floats(&r->fields[REWARDS], r->step, &reward, error) ||
            !read_end_flag(r, TERMINATIONS, &terminated, error) ||
            !read_end_flag(r, TRUNCATIONS, &truncated, error))
            return false;
        r->step++;
        if (!read_observation(r, error) || !frl_dataset_writer_check(writer, error))
            return false;
        frl_dataset_add_step(writer, action, reward, r->observation);
    }
    frl_dataset_end_episode(writer, terminated);
    return true;
}

static bool copy_episode(reader *r, int64_t number, frl_error *error) {
    char name[sizeof EPISODE_PREFIX + 20];
    snprintf(name, sizeof name, EPISODE_PREFIX "%" PRId64, number);
    hid_t group = H5Gopen2(r->conversion->file, name, H5P_DEFAULT);
    r->step = -1;
    bool ok = (group >= 0 || frl_fail(error, FRL_BAD_INPUT, "the group `%s` is missing or damaged", name)) &&
              open_arrays(r, group, error) && (r->conversion->writer || start_writing(r, error)) &&
              copy_steps(r, error);
    for (int i = 0; i < STEP_FIELDS; i++)
        frl_hdf5_array_close(&r->fields[i]);
    for (int i = 0; i < r->spaces.part_count; i++)
        frl_hdf5_array_close(&r->parts[i]);
    if (group >= 0)
        H5Gclose(group);

    if (ok || error->code != FRL_BAD_INPUT)
        return ok;
    if (r->step < 0)
        frl_error_prefix(error, "episode %" PRId64, number);
    else
        frl_error_prefix(error, "episode %" PRId64 ", step %" PRId64, number, r->step);
    return false;
}

static bool copy_episodes(reader *r, frl_error *error) {
    int64_t found = count_episodes(r->conversion->file);
    if (found < 0)
        return frl_fail(error, FRL_BAD_INPUT, "its list of episodes is damaged; copy the file again");
    if (found == 0)
        return frl_fail(error, FRL_BAD_INPUT, "it is empty: it has no episodes");
    for (int64_t number = 0; number < FRL_MAX(found, r->spaces.episodes); number++)
        if (!copy_episode(r, number, error))
            return false;
    return true;
}

bool frl_convert_minari(frl_conversion *conversion, frl_error *error) {
    reader *r = calloc(1, sizeof *r);
    if (!r)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory for reading it");
    r->conversion = conversion;
    bool ok = frl_minari_read_spaces(conversion, &r->spaces, error) && copy_episodes(r, error);
    free(r->observation);
    free(r);
    return ok;
}
