// The little of HDF5 that datasets need. Failures are FRL_BAD_INPUT, and name the field.
#pragma once

#include "core/base/buffer.h"
#include "core/format/dataset_images.h"

#include <hdf5.h>

// Negative on failure. From here on the library prints no errors of its own.
hid_t frl_hdf5_open(const char *path, frl_error *error);

bool frl_hdf5_has(hid_t group, const char *name);

// Appends a string attribute. False if there is none.
bool frl_hdf5_text(hid_t object, const char *name, frl_buffer *out);

// An array of any numeric type, read a block of rows at a time. A row is all axes but the first, flattened.
typedef struct {
    const char *name; // the caller's
    hid_t id;
    int rank;
    hsize_t shape[H5S_MAX_RANK];
    int64_t rows;
    int width;
    bool bytes;  // it is stored as uint8
    bool pixels; // and is to be read so

    void *block; // of doubles, or of pixels
    int64_t block_capacity, block_first, block_rows;
} frl_hdf5_array;

// Close it whether or not this succeeds.
bool frl_hdf5_array_open(frl_hdf5_array *array, hid_t group, const char *name, int max_width,
                         frl_error *error);
void frl_hdf5_array_close(frl_hdf5_array *array); // a zeroed one is fine

// `reason` follows "and must have <rows>".
bool frl_hdf5_expect_rows(const frl_hdf5_array *array, int64_t rows, const char *reason, frl_error *error);

// Whether it has the type and the rank of an image.
bool frl_hdf5_looks_like_image(const frl_hdf5_array *array);

// Before the first read. Makes it one of pixels, and adds it to the images.
bool frl_hdf5_take_image(frl_hdf5_array *array, frl_dataset_images *images, frl_error *error);
bool frl_hdf5_read_pixels(frl_hdf5_array *array, int64_t row, uint8_t *out, frl_error *error);

// Each refuses what is no finite float, or neither 0 nor 1.
bool frl_hdf5_read_floats(frl_hdf5_array *array, int64_t row, float *out, frl_error *error);
bool frl_hdf5_read_flag(frl_hdf5_array *array, int64_t row, bool *flag, frl_error *error);
