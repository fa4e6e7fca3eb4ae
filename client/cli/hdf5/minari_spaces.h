// What a Minari dataset says about itself: in metadata.json, or before Minari 0.5 in the file's attributes.
#pragma once

#include "client/cli/hdf5/convert.h"

// One of the arrays that make up an observation.
typedef struct {
    char name[FRL_MAX_NAME_BYTES]; // in an episode's group
    int width;                     // as stored; 0 if the metadata does not say
    int count, start;              // of a Discrete, which becomes one-hot; else 0
    bool image;                    // Minari may have stored it as JPEG
    bool pixels;                   // its space lets it be an image; after the first episode, it is one
} frl_minari_part;

typedef struct {
    int64_t episodes; // 0 if the metadata does not say
    frl_dataset_actions action_kind;
    int action_width; // likewise
    frl_dataset_origin origin;
    int part_count;
    frl_minari_part parts[FRL_MAX_DATASET_PARTS]; // a Dict's by name, and a Tuple's in order
} frl_minari_spaces;

bool frl_minari_read_spaces(const frl_conversion *conversion, frl_minari_spaces *spaces, frl_error *error);
