// Returns and lengths of training episodes, in raw rewards. All the lives of a game are one episode here.
#pragma once

#include "core/base/arena.h"
#include "core/replay/transition.h"

enum { FRL_RECENT_EPISODES = 100 };

typedef struct {
    double reward;
    int64_t steps;
} frl_episode_totals;

typedef struct {
    frl_episode_totals *running; // per slot
    double recent[FRL_RECENT_EPISODES];
    int64_t finished;
    int64_t unstable;

    // Of the episodes that ended since the last metric point.
    frl_episode_totals unlogged;
    int64_t unlogged_count;
    frl_env_tally env_metrics;
} frl_episodes;

frl_episodes frl_episodes_create(frl_arena *arena, int slots);
void frl_episodes_add(frl_episodes *episodes, const frl_transition *transition);
void frl_episodes_abandon(frl_episodes *episodes, int slot);
double frl_episodes_recent_return(const frl_episodes *episodes); // NaN before the first
