// Images in an observation's layout: declaring and checking them, and putting their bytes into a row.
#pragma once

#include "core/env/images.h"

typedef enum {
    FRL_CHANNELS_BY_SHAPE, // as Stable-Baselines3 guesses: first if no axis of a frame is shorter, else last
    FRL_CHANNELS_FIRST,
    FRL_CHANNELS_LAST,
} frl_channel_order;

// An array of bytes, as an env describes it. A frame is [height][width], or has an axis of channels too.
typedef struct {
    int rank;
    const int *shape;
    frl_channel_order order;
    bool stacked; // the first axis counts frames, oldest first; with four axes it always does
} frl_image_array;

// Like frl_spaces_add_part.
bool frl_spaces_add_image(frl_spaces *spaces, const char *name, frl_image_array array, frl_error *error);

// For a part with a sound rank and shape: whether its `image`, if it has one, is what the rest describes.
bool frl_check_image_part(const frl_observation_part *part, frl_error *error);

// Whether a row holds the two in the same way.
bool frl_same_image(frl_image a, frl_image b);

typedef struct {
    char text[112];
} frl_image_words;

// Such as "4 frames of 84x84 with 3 channels last", or "no image".
frl_image_words frl_describe_image(frl_image image);

// The bytes that a policy's user gives: each image in turn, with all its stacked frames, oldest first.
int frl_raw_pixel_bytes(const frl_spaces *spaces);

// Puts those into an observation, and leaves its numbers alone.
void frl_encode_pixels(const frl_spaces *spaces, const uint8_t *pixels, float *observation);

// The same for one image.
void frl_encode_image(frl_placed_image placed, const uint8_t *pixels, float *observation);
