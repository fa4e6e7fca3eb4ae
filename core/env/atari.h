// The options of Atari's preprocessing, under the names of Stable-Baselines3's AtariWrapper. The Python
// bridge applies them, but for `clip_reward`: the game's own points travel, and the learner takes their sign.
#pragma once

#include <stdbool.h>

enum {
    FRL_MAX_ATARI_NOOPS = 10000,
    FRL_MAX_ATARI_FRAME_SKIP = 1000,
    FRL_MAX_ATARI_SCREEN_SIZE = 160, // the console's width: frames only shrink
    FRL_OWN_STICKINESS = -1,
};

typedef struct {
    bool on; // the rest means nothing without it
    bool terminal_on_life_loss, clip_reward;
    int noop_max, frame_skip, screen_size;
    double action_repeat_probability; // or FRL_OWN_STICKINESS, for that of the env's id
} frl_atari;
