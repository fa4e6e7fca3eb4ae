// Between an observation's raw numbers, where a discrete value is one number, and the row that networks read,
// where it is one-hot.
#pragma once

#include "core/env/spaces.h"

// The numbers that a part has as its user gives it, and in a row. An image has none: see layout_images.h.
static inline int frl_part_raw_size(const frl_observation_part *part) {
    return part->image.frames ? 0 : part->size;
}

static inline int frl_part_encoded_size(const frl_observation_part *part) {
    return part->count ? part->size * part->count : frl_part_raw_size(part);
}

// For an env's `open`, on spaces that start zeroed: appends a part, and grows the sizes by it. With a rank of
// -1 the part is a vector. FRL_BAD_INPUT for one that is malformed, out of order or past a limit.
bool frl_spaces_add_part(frl_spaces *spaces, const char *name, frl_observation_part part, frl_error *error);

// After the last part and the action space: observations end with a mask. FRL_BAD_INPUT for a box of actions.
bool frl_spaces_add_mask(frl_spaces *spaces, frl_error *error);

// One name per dimension. If they do not fit, or one is empty or not a line of UTF-8, the actions have none.
void frl_spaces_name_actions(frl_spaces *spaces, const char *const *names);

// For spaces from outside, with any number of stacked frames: whether the sizes and the layout agree.
bool frl_spaces_check_layout(const frl_spaces *spaces, frl_error *error);

// Whether such spaces are a stack of this many frames.
bool frl_spaces_hold_frames(const frl_spaces *spaces, int frames);

// The raw numbers that a policy's user gives: the visible parts but images, for each of the stacked frames.
int frl_visible_raw_size(const frl_spaces *spaces);

// Makes all of an observation but its pixels from those. Critic-only numbers are zeros. A discrete value
// outside its range, as for a frame from before the episode's start, is all zeros. A NULL mask allows
// everything.
void frl_encode_visible(const frl_spaces *spaces, const float *raw, const float *mask, float *observation);

// For a box of integers, makes these rows of actions whole, with ties to even. Else does nothing.
void frl_round_actions(const frl_action_space *space, int rows, float *actions);

// Whether two observations mean the same. Without images they must be of one size. A nameless vector passes
// for any parts that hold no choices or images. FRL_BAD_INPUT if not, in words that follow `own_name` and
// `other_name`, such as "the job".
bool frl_observations_agree(const frl_spaces *own, const char *own_name, const frl_spaces *other,
                            const char *other_name, frl_error *error);
