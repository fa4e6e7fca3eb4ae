#include "core/algo/action_noise.h"

#include <math.h>

// Stable-Baselines3's constants for the Ornstein-Uhlenbeck process.
static const double reversion_rate = 0.15;
static const double time_step = 0.01;

// A policy draws its own action from the keys' first columns, so the noise takes the next ones.
static frl_node standard_noise(frl_learner *learner, int size) {
    frl_graph *g = learner->graph;
    return frl_slice(g, frl_normal(g, frl_rows(g, learner->ports[FRL_PORT_KEY]), 2 * size), size, size);
}

// A random walk that is drawn back to zero, where each episode starts it.
static frl_node ornstein_uhlenbeck(frl_learner *learner, frl_node kick, int size) {
    frl_graph *g = learner->graph;
    frl_node kept = frl_scale(g, frl_recall(learner, size), 1 - reversion_rate * time_step);
    frl_node noise = frl_add(g, kept, frl_scale(g, kick, sqrt(time_step)));
    frl_remember(learner, noise);
    return noise;
}

frl_node frl_add_action_noise(frl_learner *learner, frl_node action) {
    frl_graph *g = learner->graph;
    const frl_settings *settings = &learner->settings;
    if (settings->noise_type == FRL_NO_NOISE)
        return action;
    int size = learner->spaces.action.size;
    frl_node noise = frl_scale(g, standard_noise(learner, size), settings->noise_std);
    if (settings->noise_type == FRL_ORNSTEIN_UHLENBECK_NOISE)
        noise = ornstein_uhlenbeck(learner, noise, size);
    return frl_clip(g, frl_add(g, action, noise), 1);
}
