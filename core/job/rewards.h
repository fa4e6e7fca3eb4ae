// What the learner is paid. Episode returns, evaluation and saved datasets keep the env's own reward.
#pragma once

#include "core/job/settings.h"

#include <float.h>

// Atari's sign, reward_scale, and then reward_clip. A finite reward stays finite.
static inline float frl_learner_reward(const frl_settings *settings, float reward) {
    if (settings->transforms.atari.on && settings->transforms.atari.clip_reward)
        reward = (float)((reward > 0) - (reward < 0));
    double low = settings->reward_clip.given ? settings->reward_clip.low : -FLT_MAX;
    double high = settings->reward_clip.given ? settings->reward_clip.high : FLT_MAX;
    return (float)FRL_MIN(FRL_MAX(reward * settings->reward_scale, low), high);
}
