// D4RL's layout: one array per field, with a row for each step of all episodes.
#include "client/cli/hdf5/convert.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { OBSERVATIONS, ACTIONS, REWARDS, TERMINALS, TIMEOUTS, NEXT_OBSERVATIONS, FIELDS };

static const struct {
    const char *name;
    int max_width;
    bool optional;
} fields[FIELDS] = {
    {"observations", FRL_MAX_OBSERVATION_SIZE, false},
    {"actions", FRL_MAX_ACTION_SIZE, false},
    {"rewards", 1, false},
    {"terminals", 1, false},
    {"timeouts", 1, true},
    {"next_observations", FRL_MAX_OBSERVATION_SIZE, true},
};

typedef struct {
    float *observation, *next_observation; // the second only if the file has them
    float action[FRL_MAX_ACTION_SIZE];
    float reward;
    bool terminal, timeout;
} file_row;

typedef struct {
    frl_hdf5_array arrays[FIELDS]; // zeroed where absent
    frl_dataset_summary shape;
    frl_dataset_writer *writer;
    bool mid_episode;
} reader;

static bool has(const reader *r, int field) {
    return r->arrays[field].name != NULL;
}

static bool find_shape(reader *r, frl_error *error) {
    frl_hdf5_array *observations = &r->arrays[OBSERVATIONS];
    r->shape.action_size = r->arrays[ACTIONS].width;
    if (!frl_hdf5_looks_like_image(observations)) {
        r->shape.observation_size = observations->width;
        return true;
    }
    return frl_hdf5_take_image(observations, &r->shape.images, error) &&
           (!has(r, NEXT_OBSERVATIONS) ||
            frl_hdf5_take_image(&r->arrays[NEXT_OBSERVATIONS], &(frl_dataset_images){0}, error));
}

static bool open_fields(reader *r, hid_t file, frl_error *error) {
    const frl_hdf5_array *observations = &r->arrays[OBSERVATIONS];
    for (int i = 0; i < FIELDS; i++) {
        if (fields[i].optional && !frl_hdf5_has(file, fields[i].name))
            continue;
        if (!frl_hdf5_array_open(&r->arrays[i], file, fields[i].name, fields[i].max_width, error) ||
            !frl_hdf5_expect_rows(&r->arrays[i], observations->rows, ", as `observations` has", error))
            return false;
    }
    if (has(r, NEXT_OBSERVATIONS) && r->arrays[NEXT_OBSERVATIONS].width != observations->width)
        return frl_fail(error, FRL_BAD_INPUT,
                        "`next_observations` has %d numbers in a row, and `observations` has %d",
                        r->arrays[NEXT_OBSERVATIONS].width, observations->width);
    if (!find_shape(r, error))
        return false;
    if (observations->rows * frl_dataset_observation_floats(&r->shape) >
        FRL_MAX_DATASET_BYTES / sizeof(float))
        return frl_fail(error, FRL_BAD_INPUT, "`observations` is larger than the limit of %lld GiB",
                        FRL_MAX_DATASET_BYTES >> 30);
    return observations->rows > 0 ||
           frl_fail(error, FRL_BAD_INPUT, "it is empty: `observations` has no rows");
}

static bool read_observation(frl_hdf5_array *array, int64_t number, float *out, frl_error *error) {
    return array->pixels ? frl_hdf5_read_pixels(array, number, (uint8_t *)out, error)
                         : frl_hdf5_read_floats(array, number, out, error);
}

static bool read_row(reader *r, int64_t number, file_row *row, frl_error *error) {
    frl_hdf5_array *arrays = r->arrays;
    if (read_observation(&arrays[OBSERVATIONS], number, row->observation, error) &&
        frl_hdf5_read_floats(&arrays[ACTIONS], number, row->action, error) &&
        frl_hdf5_read_floats(&arrays[REWARDS], number, &row->reward, error) &&
        frl_hdf5_read_flag(&arrays[TERMINALS], number, &row->terminal, error) &&
        (!has(r, TIMEOUTS) || frl_hdf5_read_flag(&arrays[TIMEOUTS], number, &row->timeout, error)) &&
        (!has(r, NEXT_OBSERVATIONS) ||
         read_observation(&arrays[NEXT_OBSERVATIONS], number, row->next_observation, error)))
        return true;
    frl_error_prefix(error, "row %" PRId64, number);
    return false;
}

static bool leads_to(const reader *r, const file_row *row, const file_row *following) {
    if (!has(r, NEXT_OBSERVATIONS))
        return true;
    for (int i = 0; i < r->shape.observation_size; i++)
        if (row->next_observation[i] != following->observation[i])
            return false;
    return memcmp((const uint8_t *)row->next_observation, (const uint8_t *)following->observation,
                  r->shape.images.bytes) == 0;
}

// `following` is NULL for the file's last row.
static void add_row(reader *r, const file_row *row, const file_row *following) {
    bool continues = following && !row->terminal && !row->timeout && leads_to(r, row, following);

    // Without next_observations, what came after an episode's last row is unknown. After a terminal state it
    // has no value, so anything may stand for it. After a cut it has, so that row only ends the step before.
    const float *next = NULL;
    if (has(r, NEXT_OBSERVATIONS))
        next = row->next_observation;
    else if (continues)
        next = following->observation;
    else if (row->terminal)
        next = row->observation;

    if (!r->mid_episode)
        frl_dataset_begin_episode(r->writer, row->observation);
    if (next)
        frl_dataset_add_step(r->writer, row->action, row->reward, next);
    if (!continues)
        frl_dataset_end_episode(r->writer, row->terminal);
    r->mid_episode = continues;
}

static bool add_rows(reader *r, frl_error *error) {
    size_t width = frl_dataset_observation_floats(&r->shape);
    float *memory = calloc(4 * width, sizeof *memory);
    if (!memory)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory for observations");
    file_row rows[2] = {{memory, .next_observation = memory + width},
                        {memory + 2 * width, .next_observation = memory + 3 * width}};
    int64_t count = r->arrays[OBSERVATIONS].rows;
    bool ok = read_row(r, 0, &rows[0], error);
    for (int64_t i = 0; ok && i < count; i++) {
        file_row *following = i + 1 < count ? &rows[(i + 1) % 2] : NULL;
        ok = (!following || read_row(r, i + 1, following, error)) &&
             frl_dataset_writer_check(r->writer, error);
        if (ok)
            add_row(r, &rows[i % 2], following);
    }
    free(memory);
    return ok;
}

bool frl_convert_d4rl(frl_conversion *conversion, frl_error *error) {
    reader r = {0};
    if (open_fields(&r, conversion->file, error))
        r.writer = frl_dataset_writer_create(conversion->descriptor, conversion->folder, &r.shape, error);
    conversion->writer = r.writer;
    bool ok = r.writer && add_rows(&r, error);
    for (int i = 0; i < FIELDS; i++)
        frl_hdf5_array_close(&r.arrays[i]);
    return ok;
}
