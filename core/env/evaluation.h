// How some episodes went. Plain data.
#pragma once

#include "core/replay/env_totals.h"

typedef struct {
    int episodes;
    int capped_episodes; // cut by max_steps; they count with the return they had reached
    double return_mean;
    double return_std; // of the population, as in Stable-Baselines3
    double length_mean;
    frl_env_tally env_metrics;
} frl_evaluation;
