// The geometry of an image, as envs give it and as convolutions meet it.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// `frames` pictures, oldest first. To a network they are one picture with all their channels.
typedef struct {
    int frames, channels, height, width; // all zero for no image
    bool channels_last;                  // a frame is [height][width][channels]
} frl_image;

// The square that a convolution's filters see, and how far it moves.
typedef struct {
    int size, stride;
} frl_window;

static inline int64_t frl_frame_pixels(frl_image image) {
    return (int64_t)image.channels * image.height * image.width;
}

static inline int64_t frl_image_pixels(frl_image image) {
    return image.frames * frl_frame_pixels(image);
}

// In a row of floats, a pixel is a byte, and zeros fill each frame up to a whole float.
static inline int frl_frame_floats(frl_image image) {
    return (int)((frl_frame_pixels(image) + 3) / 4);
}

static inline int frl_image_floats(frl_image image) {
    return image.frames * frl_frame_floats(image);
}
