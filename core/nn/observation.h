// An observation's row, as the networks meet it.
#pragma once

#include "core/env/spaces.h"
#include "core/graph/ops.h"

// The first two are normalised, and are one node if the env has no critic-only numbers. Beside images,
// either may be none. An encoder (encoder.h) makes numbers of the images.
typedef struct {
    frl_node for_actor;              // the visible numbers
    frl_node for_critic;             // those, then the critic-only ones. None in a policy's programs
    frl_node mask;                   // not 0 for each choice that is allowed. None if the env has no masks
    frl_node images[FRL_MAX_IMAGES]; // each from frl_pixels
    int image_count;
    bool encoded; // features have taken the place of its images
} frl_observation;
