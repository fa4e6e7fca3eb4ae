// Any env type under a job's transforms, as another env type.
#pragma once

#include "core/env/env.h"
#include "core/env/transforms.h"

typedef struct {
    frl_env_type type;
    const frl_env_type *inner;
    int time_limit; // in the inner env's steps; 0 for none
    int repeat, frames;
} frl_env_wrapper;

// The type lives in `wrapper`, which must stay where it is for as long as the type is used.
const frl_env_type *frl_env_wrap(frl_env_wrapper *wrapper, const frl_env_type *inner,
                                 frl_transforms transforms);
