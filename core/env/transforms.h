// What a job changes about its env, and a policy trained on it therefore depends on. Plain data; zeros change
// nothing.
#pragma once

#include "core/base/error.h"
#include "core/env/atari.h"
#include "core/env/spaces.h"

enum { FRL_OWN_TIME_LIMIT = 0, FRL_NO_TIME_LIMIT = -1 };

// From the env outwards.
typedef struct {
    int max_episode_steps; // in the env's own steps, or one of the two values above
    int action_repeat;     // env steps per action
    int frame_stack;       // observations that the policy sees at once, oldest first
    frl_atari atari;       // lies inside all of these: the env is made with it (spec.h)
} frl_transforms;

// Turns an env's spaces into those that a policy meets. FRL_BAD_INPUT if the observation would be too large.
static inline bool frl_transform_spaces(const frl_transforms *transforms, frl_spaces *spaces,
                                        frl_error *error) {
    int frames = FRL_MAX(transforms->frame_stack, 1);
    int frame_size = spaces->observation_size - spaces->mask_size;
    if (frame_size > (FRL_MAX_OBSERVATION_SIZE - spaces->mask_size) / frames)
        return frl_fail(
            error, FRL_BAD_INPUT,
            "%d frames of %d numbers pass the limit of %d for an observation%s; lower frame_stack", frames,
            frame_size, FRL_MAX_OBSERVATION_SIZE,
            spaces->pixel_size ? ", where four bytes of an image count as one" : "");
    spaces->observation_size = frames * frame_size + spaces->mask_size;
    spaces->critic_only_size *= frames;
    spaces->pixel_size *= frames;
    return true;
}
