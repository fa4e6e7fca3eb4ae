#include "core/job/episodes.h"

#include <math.h>

frl_episodes frl_episodes_create(frl_arena *arena, int slots) {
    return (frl_episodes){.running = FRL_NEW(arena, frl_episode_totals, slots)};
}

void frl_episodes_add(frl_episodes *episodes, const frl_transition *transition) {
    frl_episode_totals *running = &episodes->running[transition->slot];
    running->reward += transition->reward;
    running->steps++;
    if (!transition->ended || transition->lost_life)
        return;
    episodes->recent[episodes->finished++ % FRL_RECENT_EPISODES] = running->reward;
    episodes->unstable += transition->unstable;
    episodes->unlogged.reward += running->reward;
    episodes->unlogged.steps += running->steps;
    episodes->unlogged_count++;
    *running = (frl_episode_totals){0};
}

void frl_episodes_abandon(frl_episodes *episodes, int slot) {
    episodes->running[slot] = (frl_episode_totals){0};
}

double frl_episodes_recent_return(const frl_episodes *episodes) {
    int count = (int)FRL_MIN(episodes->finished, FRL_RECENT_EPISODES);
    double sum = 0;
    for (int i = 0; i < count; i++)
        sum += episodes->recent[i];
    return count ? sum / count : NAN;
}
