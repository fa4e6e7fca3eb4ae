#include "core/job/round_size.h"

#include "core/algo/algorithms.h"

// Every step may end an episode, and so bring a second observation.
uint64_t frl_round_bytes(const frl_settings *settings, const frl_spaces *spaces, int state_size, int steps) {
    uint64_t observation = spaces->observation_size * sizeof(float);
    uint64_t marks = spaces->pixel_size ? 2 : 1; // the flags, and which frames repeat
    uint64_t step = 2 * observation + (spaces->action.size + 2 + state_size) * sizeof(float) + marks;
    return (steps * step + observation) * settings->n_envs;
}

int frl_fitting_round_steps(const frl_settings *settings, const frl_spaces *spaces, int state_size,
                            uint64_t bytes) {
    uint64_t start = frl_round_bytes(settings, spaces, state_size, 0);
    uint64_t each = frl_round_bytes(settings, spaces, state_size, 1) - start;
    int steps = bytes < start ? 0 : (int)FRL_MIN((bytes - start) / each, (uint64_t)settings->chunk_steps);
    bool on_policy = frl_algorithm_find(settings->algo)->on_policy;
    while (on_policy && steps > 1 && settings->n_steps % steps != 0)
        steps--;
    return steps;
}

int frl_round_steps(const frl_settings *settings, const frl_spaces *spaces, int state_size) {
    bool is_free_choice = frl_algorithm_find(settings->algo)->on_policy && settings->pacing != FRL_FREE &&
                          settings->policy_lag == 0;
    if (!(spaces->pixel_size || state_size) || !is_free_choice)
        return settings->chunk_steps;
    return FRL_MAX(1, frl_fitting_round_steps(settings, spaces, state_size, FRL_WIDE_ROUND_BYTES));
}
