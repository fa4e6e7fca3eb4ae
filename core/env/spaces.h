// What an env observes and accepts. Plain data: copy it freely.
#pragma once

#include "core/base/error.h"
#include "core/base/image.h"
#include "core/base/limits.h"

#include <stdint.h>

typedef enum {
    FRL_ACTION_BOX,
    FRL_ACTION_DISCRETE,       // one whole number in [start, start + count)
    FRL_ACTION_MULTI_DISCRETE, // a whole number in [starts[i], starts[i] + counts[i]) for each dimension
    FRL_ACTION_MULTI_BINARY,   // 0 or 1 for each dimension
    FRL_ACTION_KINDS,
} frl_action_kind;

// Actions travel as floats.
typedef struct {
    frl_action_kind kind;
    int size; // floats per action
    int count;
    int start;
    float low[FRL_MAX_ACTION_SIZE]; // box only; may be infinite
    float high[FRL_MAX_ACTION_SIZE];
    bool integer; // box only: it is learnt as a continuous one, and what goes to the env is rounded
    int counts[FRL_MAX_MULTI_DISCRETE_SIZE];
    int starts[FRL_MAX_MULTI_DISCRETE_SIZE];
} frl_action_space;

// A run of an observation's raw numbers. Consecutive parts may share a name and its shape, as the dimensions
// of a MultiDiscrete do.
typedef struct {
    // The keys and indices that lead to it, apart by '/', with "~1" for a '/' in a key and "~0" for a '~'.
    // Empty for the whole observation.
    char name[FRL_MAX_PART_NAME_BYTES];
    int size;         // raw numbers
    int count, start; // with a count, each is a whole number in [start, start + count), and is made one-hot
    int rank;         // of the array of that name; 0 for a scalar
    int shape[FRL_MAX_PART_RANK];
    bool critic_only; // such parts come last
    frl_image image;  // if it has frames, the raw numbers are its pixels, and lie with the row's other pixels
} frl_observation_part;

// What the numbers mean, for one frame. With no parts, an observation is one nameless vector.
typedef struct {
    int part_count;
    frl_observation_part parts[FRL_MAX_OBSERVATION_PARTS];
    char action_names[FRL_MAX_ACTION_NAMES_BYTES]; // a line for each dimension, each with its '\n'; or empty
    bool action_is_shaped;                         // the env takes an array of this shape, and not a vector
    int action_rank, action_shape[FRL_MAX_PART_RANK];
} frl_layout;

// An observation is a row of floats: what the policy sees, then what only critics see, then the action mask,
// and last the images' pixels, as bytes. Stacked frames keep that order, with the latest mask alone, and each
// image's frames together (images.h).
typedef struct {
    int observation_size; // floats per observation, all four together
    int critic_only_size;
    int mask_size;  // 0, or frl_choice_total: 1 for each choice that is allowed next, and 0 for the others
    int pixel_size; // floats that the pixels take up; these are no numbers, and may look like NaN
    frl_action_space action;
    frl_layout layout;
} frl_spaces;

// The floats ahead of the pixels.
static inline int frl_number_size(const frl_spaces *spaces) {
    return spaces->observation_size - spaces->pixel_size;
}

static inline int frl_mask_start(const frl_spaces *spaces) {
    return frl_number_size(spaces) - spaces->mask_size;
}

// The numbers that the policy sees. With images, there may be none.
static inline int frl_visible_size(const frl_spaces *spaces) {
    return frl_mask_start(spaces) - spaces->critic_only_size;
}

// As in JSON and in listings.
static inline const char *frl_action_kind_name(frl_action_kind kind) {
    return (const char *[]){"box", "discrete", "multi_discrete", "multi_binary"}[kind];
}

// As in messages, to follow "actions are".
static inline const char *frl_action_kind_adjective(frl_action_kind kind) {
    return (const char *[]){"continuous", "discrete", "multi-discrete", "multi-binary"}[kind];
}

// The whole numbers that one dimension can take, in any space but a box.
typedef struct {
    int count, start;
} frl_choices;

static inline frl_choices frl_choices_of(const frl_action_space *space, int dimension) {
    if (space->kind == FRL_ACTION_MULTI_DISCRETE)
        return (frl_choices){space->counts[dimension], space->starts[dimension]};
    return space->kind == FRL_ACTION_DISCRETE ? (frl_choices){space->count, space->start}
                                              : (frl_choices){2, 0};
}

// The choices of all dimensions, added up.
static inline int frl_choice_total(const frl_action_space *space) {
    int total = 0;
    for (int i = 0; i < space->size; i++)
        total += frl_choices_of(space, i).count;
    return total;
}

// For any space but a box. FRL_BAD_INPUT if it is empty or past a limit.
static inline bool frl_check_choices(const frl_action_space *space, frl_error *error) {
    const int64_t largest_exact = 1 << 24;
    const char *kind = frl_action_kind_adjective(space->kind);
    int most = space->kind == FRL_ACTION_MULTI_DISCRETE ? FRL_MAX_MULTI_DISCRETE_SIZE : FRL_MAX_ACTION_SIZE;
    if (space->size < 1 || space->size > most)
        return frl_fail(error, FRL_BAD_INPUT, "a %s action has %d dimensions; it must have 1 to %d", kind,
                        space->size, most);
    int64_t total = 0;
    for (int i = 0; i < space->size; i++) {
        frl_choices choices = frl_choices_of(space, i);
        total += choices.count;
        if (choices.count < 1 || total > FRL_MAX_DISCRETE_ACTIONS)
            return frl_fail(error, FRL_BAD_INPUT,
                            "action dimension %d has %d choices; each needs at least 1, and all together may "
                            "have %d",
                            i, choices.count, FRL_MAX_DISCRETE_ACTIONS);
        if (choices.start < -largest_exact || (int64_t)choices.start + choices.count > largest_exact)
            return frl_fail(error, FRL_BAD_INPUT, "%s actions from %d on do not fit a float32", kind,
                            choices.start);
    }
    return true;
}
