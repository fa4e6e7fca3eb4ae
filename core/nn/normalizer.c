#include "core/nn/normalizer.h"

#include "core/graph/build.h"

#include <math.h>

static const double variance_epsilon = 1e-8;

frl_normalizer frl_normalizer_declare(frl_graph *g, const frl_settings *settings, int observation_size) {
    frl_normalizer n = {settings, .observation_size = observation_size};
    frl_state_def def = {.cols = observation_size, .weights = true};
    if (settings->normalize.norm_obs) {
        n.observation_mean = frl_add_state(g, def, "observation.mean");
        def.fill.scale = 1;
        n.observation_std = frl_add_state(g, def, "observation.std");
    }
    if (settings->normalize.norm_reward)
        n.return_std = frl_add_state(g, (frl_state_def){.cols = 1, .fill.scale = 1}, "return.std");
    return n;
}

static frl_node scale_and_clip(frl_graph *g, frl_node x, frl_state std, double limit) {
    frl_node scaled = frl_div(g, x, frl_read(g, std));
    frl_node low = frl_constant(g, -limit);
    return frl_clamp(g, scaled, low, frl_constant(g, limit));
}

frl_node frl_normalize_observation(frl_graph *g, const frl_normalizer *normalizer, frl_node raw) {
    if (!normalizer->observation_mean.id)
        return raw;
    frl_node centred = frl_sub(g, raw, frl_read(g, normalizer->observation_mean));
    return scale_and_clip(g, centred, normalizer->observation_std, normalizer->settings->normalize.clip_obs);
}

frl_node frl_normalize_reward(frl_graph *g, const frl_normalizer *normalizer, frl_node raw) {
    if (!normalizer->return_std.id)
        return raw;
    return scale_and_clip(g, raw, normalizer->return_std, normalizer->settings->normalize.clip_reward);
}

static frl_moments allocate_moments(frl_arena *arena, int cols) {
    return (frl_moments){0, FRL_NEW(arena, double, cols), FRL_NEW(arena, double, cols)};
}

void frl_normalizer_allocate(frl_normalizer *normalizer, frl_arena *arena) {
    normalizer->observations = allocate_moments(arena, normalizer->observation_size);
    normalizer->returns = allocate_moments(arena, 1);
    normalizer->discounted_returns = FRL_NEW(arena, double, normalizer->settings->n_envs);
    normalizer->staging = FRL_NEW(arena, float, normalizer->observation_size);
}

static void add_value(frl_moments *moments, int col, double x, double weight) {
    double difference = x - moments->means[col];
    moments->means[col] += difference * weight;
    moments->deviations[col] += difference * (x - moments->means[col]);
}

void frl_normalizer_add(frl_normalizer *normalizer, const frl_transition *transition) {
    if (normalizer->observation_mean.id) {
        double weight = 1 / ++normalizer->observations.count;
        for (int col = 0; col < normalizer->observation_size; col++)
            add_value(&normalizer->observations, col, transition->observation[col], weight);
    }
    if (normalizer->return_std.id) {
        double *discounted = &normalizer->discounted_returns[transition->slot];
        *discounted = *discounted * normalizer->settings->gamma + transition->reward;
        add_value(&normalizer->returns, 0, *discounted, 1 / ++normalizer->returns.count);
        if (transition->ended)
            *discounted = 0;
    }
}

void frl_normalizer_restart(frl_normalizer *normalizer, int slot) {
    normalizer->discounted_returns[slot] = 0;
}

static float std_of(const frl_moments *moments, int col) {
    return (float)sqrt(moments->deviations[col] / moments->count + variance_epsilon);
}

// One value has no spread, so the first statistics wait for a second.
void frl_normalizer_publish(frl_normalizer *normalizer, frl_session *session) {
    if (normalizer->observations.count >= 2) {
        for (int col = 0; col < normalizer->observation_size; col++)
            normalizer->staging[col] = (float)normalizer->observations.means[col];
        frl_upload(session, normalizer->observation_mean, normalizer->staging);
        for (int col = 0; col < normalizer->observation_size; col++)
            normalizer->staging[col] = std_of(&normalizer->observations, col);
        frl_upload(session, normalizer->observation_std, normalizer->staging);
    }
    if (normalizer->returns.count >= 2)
        frl_upload(session, normalizer->return_std, &(float){std_of(&normalizer->returns, 0)});
}

void frl_normalizer_inherit(frl_normalizer *normalizer, const float *means, const float *stds, double count) {
    frl_moments *moments = &normalizer->observations;
    moments->count = count;
    for (int col = 0; col < normalizer->observation_size; col++) {
        moments->means[col] = means[col];
        moments->deviations[col] = fmax(0, (double)stds[col] * stds[col] - variance_epsilon) * count;
    }
}
