// Where an observation's images lie in its row.
#pragma once

#include "core/env/spaces.h"

typedef struct {
    frl_image image; // with all its frames: the env's own, times `frame_stack`
    int first;       // the float of the row at which its oldest frame starts
    int part;        // in the layout
} frl_placed_image;

typedef struct {
    int count;
    frl_placed_image at[FRL_MAX_IMAGES];
} frl_images;

// For spaces that have passed frl_spaces_check_layout.
static inline frl_images frl_images_of(const frl_spaces *spaces) {
    frl_images images = {0};
    int unstacked = 0;
    for (int part = 0; spaces->pixel_size && part < spaces->layout.part_count; part++) {
        frl_image image = spaces->layout.parts[part].image;
        if (image.frames && images.count < FRL_MAX_IMAGES)
            images.at[images.count++] = (frl_placed_image){image, .part = part};
        unstacked += frl_image_floats(image);
    }
    for (int i = 0, first = frl_number_size(spaces); unstacked && i < images.count; i++) {
        images.at[i].image.frames *= spaces->pixel_size / unstacked;
        images.at[i].first = first;
        first += frl_image_floats(images.at[i].image);
    }
    return images;
}
