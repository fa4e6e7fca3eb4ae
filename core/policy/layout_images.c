#include "core/policy/layout_images.h"

#include "core/policy/layout.h"

#include <stdio.h>
#include <string.h>

// Stops growing once it is past the limit, so that it cannot overflow. 0 if an axis is empty.
static int64_t count_pixels(const int *axes, int rank) {
    int64_t pixels = 1;
    for (int i = 0; i < rank; i++)
        pixels = FRL_MIN(pixels * FRL_MAX(axes[i], 0), FRL_MAX_IMAGE_PIXELS + 1);
    return pixels;
}

static frl_image image_of(frl_image_array array) {
    bool stacked = array.stacked || array.rank == 4;
    int frames = stacked ? array.shape[0] : 1;
    const int *axes = array.shape + stacked;
    if (array.rank - stacked == 2)
        return (frl_image){frames, 1, axes[0], axes[1], false};
    bool first = array.order == FRL_CHANNELS_BY_SHAPE ? axes[0] <= FRL_MIN(axes[1], axes[2])
                                                      : array.order == FRL_CHANNELS_FIRST;
    return first ? (frl_image){frames, axes[0], axes[1], axes[2], false}
                 : (frl_image){frames, axes[2], axes[0], axes[1], true};
}

bool frl_spaces_add_image(frl_spaces *spaces, const char *name, frl_image_array array, frl_error *error) {
    if (array.rank < 2 + array.stacked || array.rank > 4)
        return frl_fail(error, FRL_BAD_INPUT,
                        "image \"%.200s\" has %d axes; it needs rows and columns, and may have channels, all "
                        "after the axis of frames if it is stacked",
                        name, array.rank);
    frl_observation_part part = {
        .size = (int)count_pixels(array.shape, array.rank), .rank = array.rank, .image = image_of(array)};
    if (part.size < 1 || part.size > FRL_MAX_IMAGE_PIXELS)
        return frl_fail(error, FRL_BAD_INPUT, "%s%.200s%s must have 1 to %d bytes; resize it",
                        name[0] ? "image \"" : "an image", name, name[0] ? "\"" : "", FRL_MAX_IMAGE_PIXELS);
    memcpy(part.shape, array.shape, array.rank * sizeof *part.shape);
    return frl_spaces_add_part(spaces, name, part, error);
}

static bool is_equal(frl_image a, frl_image b) {
    return a.frames == b.frames && a.channels == b.channels && a.height == b.height && a.width == b.width &&
           a.channels_last == b.channels_last;
}

static bool shape_holds_image(const frl_observation_part *part) {
    frl_channel_order order = part->image.channels_last ? FRL_CHANNELS_LAST : FRL_CHANNELS_FIRST;
    frl_image_array single = {part->rank, part->shape, order, false};
    frl_image_array stacked = {part->rank, part->shape, order, true};
    return part->rank >= 2 && part->rank <= 4 &&
           (is_equal(part->image, image_of(single)) ||
            (part->rank == 3 && is_equal(part->image, image_of(stacked))));
}

bool frl_check_image_part(const frl_observation_part *part, frl_error *error) {
    if (is_equal(part->image, (frl_image){0}))
        return true;
    if (part->critic_only)
        return frl_fail(error, FRL_BAD_INPUT,
                        "image \"%s\" cannot be for critics only; show it to the policy, or leave it out",
                        part->name);
    return (shape_holds_image(part) && !part->count && part->size <= FRL_MAX_IMAGE_PIXELS &&
            part->size == count_pixels(part->shape, part->rank)) ||
           frl_fail(error, FRL_BAD_INPUT, "image \"%s\" does not fit its size and shape", part->name);
}

bool frl_same_image(frl_image a, frl_image b) {
    if (a.channels == 1)
        a.channels_last = b.channels_last;
    return is_equal(a, b);
}

frl_image_words frl_describe_image(frl_image image) {
    frl_image_words words = {"no image"};
    char frames[32] = "";
    char channels[40] = "";
    if (image.frames > 1)
        snprintf(frames, sizeof frames, "%d frames of ", image.frames);
    if (image.channels > 1)
        snprintf(channels, sizeof channels, " with %d channels %s", image.channels,
                 image.channels_last ? "last" : "first");
    if (image.frames)
        snprintf(words.text, sizeof words.text, "%s%dx%d%s", frames, image.height, image.width, channels);
    return words;
}

int frl_raw_pixel_bytes(const frl_spaces *spaces) {
    frl_images images = frl_images_of(spaces);
    int64_t bytes = 0;
    for (int i = 0; i < images.count; i++)
        bytes += frl_image_pixels(images.at[i].image);
    return (int)bytes;
}

void frl_encode_image(frl_placed_image placed, const uint8_t *pixels, float *observation) {
    size_t bytes = frl_frame_pixels(placed.image);
    size_t floats = frl_frame_floats(placed.image);
    for (int frame = 0; frame < placed.image.frames; frame++) {
        float *to = observation + placed.first + frame * floats;
        to[floats - 1] = 0; // the padding
        memcpy(to, pixels + frame * bytes, bytes);
    }
}

void frl_encode_pixels(const frl_spaces *spaces, const uint8_t *pixels, float *observation) {
    frl_images images = frl_images_of(spaces);
    for (int i = 0; i < images.count; pixels += frl_image_pixels(images.at[i++].image))
        frl_encode_image(images.at[i], pixels, observation);
}
