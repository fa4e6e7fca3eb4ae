// An env that is filmed as it is played. It goes inside a policy's transforms, so a repeated action is seen
// at each of its steps.
#pragma once

#include "client/cli/render/stage.h"
#include "core/env/env.h"

// Zero it and fill the first group. It serves one env of one slot.
typedef struct {
    const frl_studio *studio;
    const char *camera; // NULL follows the robot
    bool show_progress; // on standard error, which is a terminal
    frl_video video;    // the first picture sets the rate, and the size if that is zero

    int64_t frames;
    const char *renderer;

    frl_env_type type;
    const frl_env_type *inner;
    frl_stage *stage;
    int episodes;
    int stride, episode_steps; // env steps for each frame, and so far
} frl_film;

// The type lives in `film`.
const frl_env_type *frl_film_wrap(frl_film *film, const frl_env_type *inner);
