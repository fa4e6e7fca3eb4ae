#include "client/cli/hdf5/file.h"

#include "core/format/dataset_check.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_NUMBERS = 32 << 10,
    DEFAULT_CACHE_BYTES = 1 << 20,
    MAX_CACHE_BYTES = 1 << 30,
    CACHE_SLOTS = 12421, // a prime, as the library advises
    METADATA_CACHE_BYTES = 256 << 10,
};

static const double FLOAT_OVERFLOW = 0x1.ffffffp127; // the least that rounds to infinity

typedef struct {
    char text[256];
} library_cause;

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *context) {
    library_cause *cause = context;
    if (depth == 0 && entry->desc)
        snprintf(cause->text, sizeof cause->text, "%.*s", (int)strcspn(entry->desc, "\n"), entry->desc);
    return 0;
}

// Good only straight after the call that failed.
static library_cause last_cause(void) {
    library_cause cause = {"no reason given"};
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
    return cause;
}

// The cache counts entries at their size on disk. Left to grow, it takes many times that in memory.
static void bound_metadata_cache(hid_t access) {
    H5AC_cache_config_t cache = {.version = H5AC__CURR_CACHE_CONFIG_VERSION};
    H5Pget_mdc_config(access, &cache);
    cache.set_initial_size = true;
    cache.initial_size = cache.min_size = METADATA_CACHE_BYTES;
    cache.max_size = 16 * METADATA_CACHE_BYTES;
    H5Pset_mdc_config(access, &cache);
}

hid_t frl_hdf5_open(const char *path, frl_error *error) {
    H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    bound_metadata_cache(access);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    library_cause cause = last_cause();
    H5Pclose(access);
    if (file >= 0)
        return file;
    if (strstr(cause.text, "signature not found"))
        frl_error_set(error, FRL_BAD_INPUT, "it is neither an HDF5 file nor a dataset that fastrl saved");
    else if (strstr(cause.text, "unable to lock") || strstr(cause.text, "already open for write"))
        frl_error_set(error, FRL_BAD_INPUT, "a program has it open for writing; close it there first");
    else
        frl_error_set(error, FRL_BAD_INPUT, "the HDF5 file is cut short or damaged (%s); copy it again",
                      cause.text);
    return file;
}

bool frl_hdf5_has(hid_t group, const char *name) {
    return H5Lexists(group, name, H5P_DEFAULT) > 0;
}

static bool read_text(hid_t attribute, hid_t type, frl_buffer *out) {
    if (H5Tis_variable_str(type) <= 0) {
        size_t size = H5Tget_size(type);
        char *text = size <= FRL_MAX_MINARI_METADATA_BYTES ? frl_buffer_extend(out, size) : NULL;
        return text && H5Aread(attribute, type, text) >= 0;
    }
    char *text = NULL;
    if (H5Aread(attribute, type, &text) < 0 || !text)
        return false;
    frl_buffer_append(out, text, strlen(text));
    H5free_memory(text);
    return out->data != NULL;
}

bool frl_hdf5_text(hid_t object, const char *name, frl_buffer *out) {
    hid_t attribute = H5Aopen(object, name, H5P_DEFAULT);
    if (attribute < 0)
        return false;
    hid_t type = H5Aget_type(attribute);
    hid_t space = H5Aget_space(attribute);
    bool found = H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1 &&
                 read_text(attribute, type, out);
    H5Sclose(space);
    H5Tclose(type);
    H5Aclose(attribute);
    return found;
}

// Opening an array.

static bool read_shape(frl_hdf5_array *array, int max_width, frl_error *error) {
    hid_t space = H5Dget_space(array->id);
    array->rank = H5Sget_simple_extent_dims(space, array->shape, NULL);
    H5Sclose(space);
    if (array->rank < 1)
        return frl_fail(error, FRL_BAD_INPUT, "`%s` is a single value, and must have a row for each step",
                        array->name);
    if (array->shape[0] > FRL_MAX_DATASET_STEPS)
        return frl_fail(error, FRL_BAD_INPUT, "`%s` has more than the limit of %d rows", array->name,
                        FRL_MAX_DATASET_STEPS);
    if (max_width == FRL_MAX_OBSERVATION_SIZE && frl_hdf5_looks_like_image(array))
        max_width = FRL_MAX_IMAGE_PIXELS;
    double width = 1;
    for (int axis = 1; axis < array->rank; axis++)
        width *= (double)array->shape[axis];
    if (width < 1 || width > max_width)
        return frl_fail(error, FRL_BAD_INPUT, "`%s` has %.0f numbers in a row, and must have %s%d",
                        array->name, width, max_width > 1 ? "from 1 to " : "", max_width);
    array->rows = (int64_t)array->shape[0];
    array->width = (int)width;
    return true;
}

// h5py stores a bool as an enum.
static bool check_type(frl_hdf5_array *array, size_t *item_bytes, frl_error *error) {
    hid_t type = H5Dget_type(array->id);
    H5T_class_t kind = H5Tget_class(type);
    *item_bytes = H5Tget_size(type);
    array->bytes = kind == H5T_INTEGER && *item_bytes == 1 && H5Tget_sign(type) == H5T_SGN_NONE;
    H5Tclose(type);
    return kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM ||
           frl_fail(error, FRL_BAD_INPUT, "`%s` must hold real numbers, integers or bools", array->name);
}

static bool check_filters(const frl_hdf5_array *array, hid_t layout, frl_error *error) {
    for (int i = 0; i < H5Pget_nfilters(layout); i++) {
        char name[64] = "";
        H5Z_filter_t filter = H5Pget_filter2(layout, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
        if (H5Zfilter_avail(filter) <= 0)
            return frl_fail(error, FRL_BAD_INPUT,
                            "`%s` is compressed with \"%s\" (filter %d), which this HDF5 library lacks; save "
                            "it with gzip or uncompressed",
                            array->name, name, (int)filter);
    }
    return true;
}

// The cache must hold all the chunks that a row touches, or each block would unpack them again.
static void widen_cache(frl_hdf5_array *array, hid_t group, hid_t layout, size_t item_bytes) {
    hsize_t chunk[H5S_MAX_RANK];
    if (H5Pget_layout(layout) != H5D_CHUNKED || H5Pget_chunk(layout, array->rank, chunk) != array->rank)
        return;
    double bytes = (double)item_bytes * (double)chunk[0];
    for (int axis = 1; axis < array->rank; axis++)
        bytes *= (double)(array->shape[axis] + chunk[axis]);
    if (2 * bytes <= DEFAULT_CACHE_BYTES)
        return;
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, CACHE_SLOTS, (size_t)FRL_MIN(2 * bytes, MAX_CACHE_BYTES), 1);
    H5Dclose(array->id);
    array->id = H5Dopen2(group, array->name, access);
    H5Pclose(access);
}

bool frl_hdf5_array_open(frl_hdf5_array *array, hid_t group, const char *name, int max_width,
                         frl_error *error) {
    *array = (frl_hdf5_array){.name = name, .id = H5Dopen2(group, name, H5P_DEFAULT)};
    if (array->id < 0) {
        library_cause cause = last_cause();
        return frl_hdf5_has(group, name)
                   ? frl_fail(error, FRL_BAD_INPUT, "`%s` cannot be read as an array (%s)", name, cause.text)
                   : frl_fail(error, FRL_BAD_INPUT, "the field `%s` is missing", name);
    }
    size_t item_bytes = 0;
    if (!check_type(array, &item_bytes, error) || !read_shape(array, max_width, error))
        return false;
    hid_t layout = H5Dget_create_plist(array->id);
    bool readable = check_filters(array, layout, error);
    widen_cache(array, group, layout, item_bytes);
    H5Pclose(layout);

    array->block_capacity = FRL_MAX(1, FRL_MIN(array->rows, BLOCK_NUMBERS / array->width));
    array->block = malloc(array->block_capacity * array->width * sizeof(double));
    return readable && (array->block || frl_fail(error, FRL_NO_MEMORY, "out of memory for `%s`", name));
}

void frl_hdf5_array_close(frl_hdf5_array *array) {
    if (array->id > 0)
        H5Dclose(array->id);
    free(array->block);
    *array = (frl_hdf5_array){0};
}

bool frl_hdf5_expect_rows(const frl_hdf5_array *array, int64_t rows, const char *reason, frl_error *error) {
    return array->rows == rows ||
           frl_fail(error, FRL_BAD_INPUT, "`%s` has %" PRId64 " rows, and must have %" PRId64 "%s",
                    array->name, array->rows, rows, reason);
}

bool frl_hdf5_looks_like_image(const frl_hdf5_array *array) {
    return array->bytes && array->rank >= 3 && array->rank <= 1 + FRL_MAX_DATASET_IMAGE_RANK;
}

bool frl_hdf5_take_image(frl_hdf5_array *array, frl_dataset_images *images, frl_error *error) {
    if (!frl_hdf5_looks_like_image(array))
        return frl_fail(error, FRL_BAD_INPUT, "`%s` must be an image of uint8, as the other observations are",
                        array->name);
    int64_t shape[FRL_MAX_DATASET_IMAGE_RANK];
    for (int axis = 1; axis < array->rank; axis++)
        shape[axis - 1] = (int64_t)array->shape[axis];
    array->pixels = true;
    return frl_dataset_add_image(images, array->name, array->rank - 1, shape, error);
}

// Reading.

// Left to itself, the library clears a new megabyte for each read that converts, however small the read.
static hid_t transfer_options(void) {
    static double conversion_space[BLOCK_NUMBERS];
    static hid_t options;
    if (!options) {
        options = H5Pcreate(H5P_DATASET_XFER);
        H5Pset_buffer(options, sizeof conversion_space, conversion_space, NULL);
    }
    return options;
}

static bool read_block(frl_hdf5_array *array, int64_t first, frl_error *error) {
    hsize_t start[H5S_MAX_RANK] = {(hsize_t)first};
    hsize_t count[H5S_MAX_RANK];
    memcpy(count, array->shape, sizeof count);
    count[0] = (hsize_t)FRL_MIN(array->block_capacity, array->rows - first);
    hid_t from = H5Dget_space(array->id);
    hid_t to = H5Screate_simple(array->rank, count, NULL);
    bool ok = (H5Sselect_hyperslab(from, H5S_SELECT_SET, start, NULL, count, NULL) >= 0 &&
               H5Dread(array->id, array->pixels ? H5T_NATIVE_UINT8 : H5T_NATIVE_DOUBLE, to, from,
                       transfer_options(), array->block) >= 0) ||
              frl_fail(error, FRL_BAD_INPUT, "`%s` is damaged from here on (%s); copy the file again",
                       array->name, last_cause().text);
    H5Sclose(to);
    H5Sclose(from);
    array->block_first = first;
    array->block_rows = ok ? (int64_t)count[0] : 0;
    return ok;
}

static const void *read_row(frl_hdf5_array *array, int64_t row, frl_error *error) {
    bool held = row >= array->block_first && row < array->block_first + array->block_rows;
    size_t row_bytes = array->width * (array->pixels ? 1 : sizeof(double));
    return held || read_block(array, row, error)
               ? (char *)array->block + (row - array->block_first) * row_bytes
               : NULL;
}

bool frl_hdf5_read_pixels(frl_hdf5_array *array, int64_t row, uint8_t *out, frl_error *error) {
    const uint8_t *pixels = read_row(array, row, error);
    if (pixels)
        memcpy(out, pixels, array->width);
    return pixels != NULL;
}

bool frl_hdf5_read_floats(frl_hdf5_array *array, int64_t row, float *out, frl_error *error) {
    const double *values = read_row(array, row, error);
    for (int i = 0; values && i < array->width; i++) {
        if (!(fabs(values[i]) < FLOAT_OVERFLOW)) {
            frl_dataset_refuse_number(array->name, array->width > 1 ? i : -1, values[i], error);
            return false;
        }
        out[i] = (float)values[i];
    }
    return values != NULL;
}

bool frl_hdf5_read_flag(frl_hdf5_array *array, int64_t row, bool *flag, frl_error *error) {
    const double *value = read_row(array, row, error);
    if (!value)
        return false;
    *flag = *value == 1;
    return *flag || *value == 0 ||
           frl_fail(error, FRL_BAD_INPUT, "`%s` is %g, and must be 0 or 1", array->name, *value);
}
