// The images of a dataset: arrays of bytes beside the numbers, each in the shape that its env gives.
#pragma once

#include "core/env/spaces.h"

enum { FRL_MAX_DATASET_IMAGE_RANK = 5 }; // an env's own four axes, and that of `frame_stack`

typedef struct {
    int rank, shape[FRL_MAX_DATASET_IMAGE_RANK]; // of one step's
    int bytes;
} frl_dataset_image;

typedef struct {
    int count;
    int bytes; // of a step's, all together
    frl_dataset_image at[FRL_MAX_IMAGES];
} frl_dataset_images;

// `shape` is that of one step. FRL_BAD_INPUT, naming the array, if it is empty or past a limit.
bool frl_dataset_add_image(frl_dataset_images *images, const char *name, int rank, const int64_t *shape,
                           frl_error *error);

// What a recording on these spaces has.
frl_dataset_images frl_dataset_images_of(const frl_spaces *spaces);

// Whether the bytes mean to the env what they did to the dataset. Axes of length 1 do not count.
bool frl_dataset_check_images(const frl_dataset_images *images, const frl_spaces *spaces, frl_error *error);

// Closes the gaps after the frames of an observation's row, which makes it what a dataset's writer takes.
void frl_dataset_pack_pixels(const frl_spaces *spaces, float *observation);
