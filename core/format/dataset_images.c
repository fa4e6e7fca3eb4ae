#include "core/format/dataset_images.h"

#include "core/env/images.h"

#include <stdio.h>
#include <string.h>

bool frl_dataset_add_image(frl_dataset_images *images, const char *name, int rank, const int64_t *shape,
                           frl_error *error) {
    if (images->count == FRL_MAX_IMAGES)
        return frl_fail(error, FRL_BAD_INPUT, "`%s` is past the limit of %d images", name, FRL_MAX_IMAGES);
    if (rank < 2 || rank > FRL_MAX_DATASET_IMAGE_RANK)
        return frl_fail(error, FRL_BAD_INPUT, "`%s` must have from 2 to %d axes after that of its steps",
                        name, FRL_MAX_DATASET_IMAGE_RANK);
    double bytes = 1;
    for (int axis = 0; axis < rank; axis++)
        bytes *= (double)shape[axis];
    if (bytes < 1 || images->bytes + bytes > FRL_MAX_IMAGE_PIXELS)
        return frl_fail(error, FRL_BAD_INPUT,
                        "`%s` has %.0f bytes a step, and all images together must have from 1 to %d", name,
                        bytes, FRL_MAX_IMAGE_PIXELS);
    frl_dataset_image *image = &images->at[images->count++];
    *image = (frl_dataset_image){rank, .bytes = (int)bytes};
    for (int axis = 0; axis < rank; axis++)
        image->shape[axis] = (int)shape[axis];
    images->bytes += image->bytes;
    return true;
}

frl_dataset_images frl_dataset_images_of(const frl_spaces *spaces) {
    frl_images placed = frl_images_of(spaces);
    frl_dataset_images images = {.count = placed.count};
    for (int i = 0; i < placed.count; i++) {
        const frl_observation_part *part = &spaces->layout.parts[placed.at[i].part];
        frl_dataset_image *image = &images.at[i];
        int frame_stack = placed.at[i].image.frames / part->image.frames;
        if (frame_stack > 1)
            image->shape[image->rank++] = frame_stack;
        for (int axis = 0; axis < part->rank; axis++)
            image->shape[image->rank++] = part->shape[axis];
        images.bytes += image->bytes = (int)frl_image_pixels(placed.at[i].image);
    }
    return images;
}

typedef struct {
    char text[12 * FRL_MAX_DATASET_IMAGE_RANK];
} shape_words;

// Such as "4x84x84", without the axes of length 1.
static shape_words describe(const frl_dataset_image *image) {
    shape_words words = {"1"};
    size_t used = 0;
    for (int axis = 0; axis < image->rank; axis++)
        if (image->shape[axis] > 1)
            used += snprintf(words.text + used, sizeof words.text - used, "%s%d", used ? "x" : "",
                             image->shape[axis]);
    return words;
}

bool frl_dataset_check_images(const frl_dataset_images *images, const frl_spaces *spaces, frl_error *error) {
    frl_dataset_images wanted = frl_dataset_images_of(spaces);
    if (images->count != wanted.count)
        return frl_fail(
            error, FRL_BAD_INPUT,
            "its observations have %d image%s, and the env's have %d; was it recorded on this env? "
            "An image is stored as uint8, with its rows and columns as axes",
            images->count, images->count == 1 ? "" : "s", wanted.count);
    for (int i = 0; i < wanted.count; i++)
        if (strcmp(describe(&images->at[i]).text, describe(&wanted.at[i]).text) != 0)
            return frl_fail(
                error, FRL_BAD_INPUT,
                "its image %d is %s, and the env's is %s; was it recorded on this env, and with the "
                "same frame_stack?",
                i, describe(&images->at[i]).text, describe(&wanted.at[i]).text);
    return true;
}

void frl_dataset_pack_pixels(const frl_spaces *spaces, float *observation) {
    frl_images images = frl_images_of(spaces);
    uint8_t *to = (uint8_t *)(observation + frl_number_size(spaces));
    for (const frl_placed_image *placed = images.at; placed < images.at + images.count; placed++) {
        size_t bytes = frl_frame_pixels(placed->image);
        for (size_t frame = 0; frame < (size_t)placed->image.frames; frame++, to += bytes)
            memmove(to, observation + placed->first + frame * frl_frame_floats(placed->image), bytes);
    }
}
