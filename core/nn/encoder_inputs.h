// Which parts of an observation an encoder takes for images, and whether a job's policy suits them.
#pragma once

#include "core/env/spaces.h"
#include "core/job/settings.h"

// Beside the env's images of bytes, `normalize_images: false` makes a convolutional policy take any visible
// array of three axes for [channel][y][x], as in Stable-Baselines3. Those lie among the numbers.
typedef struct {
    frl_image image; // planar, with all stacked frames
    int part;        // in the layout
    bool in_numbers;
    int first, size; // if so, its columns in each frame of the visible numbers
} frl_encoder_input;

typedef struct {
    int count; // past FRL_MAX_IMAGES, they are only counted
    frl_encoder_input at[FRL_MAX_IMAGES];
    int frames, frame_size; // of the visible numbers
    int plain_size;         // the visible numbers of all frames that are in no image
} frl_encoder_inputs;

frl_encoder_inputs frl_encoder_inputs_of(const frl_settings *settings, const frl_spaces *spaces);

// Whether a convolutional policy leaves unconvolved an array that has the axes of an image.
bool frl_encoder_flattens_an_array(const frl_settings *settings, const frl_spaces *spaces);

// What each image is turned into, under a convolutional policy.
static inline int frl_image_features(const frl_settings *settings) {
    bool is_part = frl_policy_extractor(settings->policy) == FRL_COMBINED_EXTRACTOR;
    return is_part ? settings->cnn.part_features : settings->cnn.features;
}

// FRL_BAD_INPUT if the policy cannot take these observations, or if a setting about images would do nothing.
bool frl_check_encoder_inputs(const frl_settings *settings, const frl_spaces *spaces, frl_error *error);
