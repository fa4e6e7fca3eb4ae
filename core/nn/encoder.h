// Stable-Baselines3's features extractor: it turns an observation's images into numbers. Each image goes
// through a convolutional network of its own, or under an MLP policy is only flattened.
#pragma once

#include "core/graph/build.h"
#include "core/nn/encoder_inputs.h"
#include "core/nn/observation.h"

typedef struct {
    // For image i, "<name>.<i>.0.weight", "<name>.<i>.0.bias", ...: its convolutions, then one linear layer.
    // There may be none.
    frl_params params;
    const frl_settings *settings;
    frl_encoder_inputs inputs;
    int actor_size, critic_size; // of what frl_encode gives
} frl_encoder;

// The job must have passed frl_check_encoder_inputs, and the settings must outlive the encoder.
frl_encoder frl_encoder_create(frl_graph *g, const char *name, const frl_settings *settings,
                               const frl_spaces *spaces);

// A second encoder that starts equal to the first, to follow it by frl_polyak. An encoder has only one such.
frl_encoder frl_encoder_target(frl_graph *g, frl_encoder source);

// The same observation with no images: their features come ahead of its numbers. One that is encoded already
// comes back as it is. A program convolves an image once, until the weights change, however often it asks.
frl_observation frl_encode(frl_graph *g, frl_encoder encoder, frl_observation obs);
