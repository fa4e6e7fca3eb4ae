#include "core/nn/normalizer.h"

#include "core/graph/build.h"
#include "core/graph/images.h"

#include <math.h>

static const double variance_epsilon = 1e-8;

static void declare_statistics(frl_graph *g, frl_normalized_columns *columns, const char *name) {
    frl_state_def def = {.cols = columns->size, .weights = true};
    columns->mean = frl_add_state(g, def, "%s.mean", name);
    def.fill.scale = 1;
    columns->std = frl_add_state(g, def, "%s.std", name);
}

frl_normalizer frl_normalizer_declare(frl_graph *g, const frl_settings *settings, const frl_spaces *spaces) {
    frl_normalizer n = {
        .settings = settings,
        .visible = {.size = frl_visible_size(spaces)},
        .critic_only = {.first = frl_visible_size(spaces), .size = spaces->critic_only_size},
        .mask_size = spaces->mask_size,
        .images = frl_images_of(spaces),
    };
    if (settings->normalize.norm_obs && n.visible.size)
        declare_statistics(g, &n.visible, "observation");
    if (settings->normalize.norm_obs && n.critic_only.size)
        declare_statistics(g, &n.critic_only, "critic_only");
    if (settings->normalize.norm_reward)
        n.return_std = frl_add_state(g, (frl_state_def){.cols = 1, .fill.scale = 1}, "return.std");
    return n;
}

static frl_node scale_and_clip(frl_graph *g, frl_node x, frl_state std, double limit) {
    frl_node scaled = frl_div(g, x, frl_read(g, std));
    frl_node low = frl_constant(g, -limit);
    return frl_clamp(g, scaled, low, frl_constant(g, limit));
}

static frl_node read_columns(frl_graph *g, const frl_normalizer *normalizer,
                             const frl_normalized_columns *columns, frl_state table, frl_node index) {
    if (!columns->size)
        return (frl_node){0};
    frl_node raw = frl_gather(g, table, index, columns->first, columns->size);
    if (!columns->mean.id)
        return raw;
    frl_node centred = frl_sub(g, raw, frl_read(g, columns->mean));
    return scale_and_clip(g, centred, columns->std, normalizer->settings->normalize.clip_obs);
}

frl_node frl_read_mask(frl_graph *g, const frl_normalizer *normalizer, frl_state table, frl_node index) {
    int first = normalizer->visible.size + normalizer->critic_only.size;
    return normalizer->mask_size ? frl_gather(g, table, index, first, normalizer->mask_size) : (frl_node){0};
}

frl_node frl_observe_image(frl_graph *g, const frl_normalizer *normalizer, frl_state table, frl_node index,
                           int first, frl_image image) {
    return frl_pixels(g, table, index, first, image, normalizer->settings->cnn.raw_pixels ? 1 : 1.0 / 255);
}

static frl_observation with_images(frl_graph *g, const frl_normalizer *normalizer, frl_state table,
                                   frl_node index, frl_observation obs) {
    for (; obs.image_count < normalizer->images.count; obs.image_count++) {
        const frl_placed_image *placed = &normalizer->images.at[obs.image_count];
        obs.images[obs.image_count] =
            frl_observe_image(g, normalizer, table, index, placed->first, placed->image);
    }
    return obs;
}

static frl_observation visible_numbers(frl_graph *g, const frl_normalizer *normalizer, frl_state table,
                                       frl_node index) {
    frl_node visible = read_columns(g, normalizer, &normalizer->visible, table, index);
    return (frl_observation){.for_actor = visible, .mask = frl_read_mask(g, normalizer, table, index)};
}

frl_observation frl_observe_as_policy(frl_graph *g, const frl_normalizer *normalizer, frl_state table,
                                      frl_node index) {
    return with_images(g, normalizer, table, index, visible_numbers(g, normalizer, table, index));
}

frl_observation frl_observe_numbers(frl_graph *g, const frl_normalizer *normalizer, frl_state table,
                                    frl_node index) {
    frl_observation obs = visible_numbers(g, normalizer, table, index);
    frl_node hidden = read_columns(g, normalizer, &normalizer->critic_only, table, index);
    obs.for_critic = frl_join(g, obs.for_actor, hidden);
    return obs;
}

frl_observation frl_observe(frl_graph *g, const frl_normalizer *normalizer, frl_state table, frl_node index) {
    return with_images(g, normalizer, table, index, frl_observe_numbers(g, normalizer, table, index));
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
    normalizer->visible.moments = allocate_moments(arena, normalizer->visible.size);
    normalizer->critic_only.moments = allocate_moments(arena, normalizer->critic_only.size);
    normalizer->returns = allocate_moments(arena, 1);
    normalizer->discounted_returns = FRL_NEW(arena, double, normalizer->settings->n_envs);
    normalizer->staging =
        FRL_NEW(arena, float, FRL_MAX(normalizer->visible.size, normalizer->critic_only.size));
}

static void add_value(frl_moments *moments, int col, double x, double weight) {
    double difference = x - moments->means[col];
    moments->means[col] += difference * weight;
    moments->deviations[col] += difference * (x - moments->means[col]);
}

static void add_columns(frl_normalized_columns *columns, const float *observation) {
    if (!columns->mean.id)
        return;
    double weight = 1 / ++columns->moments.count;
    for (int col = 0; col < columns->size; col++)
        add_value(&columns->moments, col, observation[columns->first + col], weight);
}

void frl_normalizer_add(frl_normalizer *normalizer, const frl_transition *transition) {
    add_columns(&normalizer->visible, transition->observation);
    add_columns(&normalizer->critic_only, transition->observation);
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
static void publish_columns(const frl_normalized_columns *columns, float *staging, frl_session *session) {
    if (columns->moments.count < 2)
        return;
    for (int col = 0; col < columns->size; col++)
        staging[col] = (float)columns->moments.means[col];
    frl_upload(session, columns->mean, staging);
    for (int col = 0; col < columns->size; col++)
        staging[col] = std_of(&columns->moments, col);
    frl_upload(session, columns->std, staging);
}

void frl_normalizer_publish(frl_normalizer *normalizer, frl_session *session) {
    publish_columns(&normalizer->visible, normalizer->staging, session);
    publish_columns(&normalizer->critic_only, normalizer->staging, session);
    if (normalizer->returns.count >= 2)
        frl_upload(session, normalizer->return_std, &(float){std_of(&normalizer->returns, 0)});
}

void frl_normalizer_inherit(frl_normalizer *normalizer, const float *means, const float *stds, double count) {
    frl_moments *moments = &normalizer->visible.moments;
    moments->count = count;
    for (int col = 0; col < normalizer->visible.size; col++) {
        moments->means[col] = means[col];
        moments->deviations[col] = fmax(0, (double)stds[col] * stds[col] - variance_epsilon) * count;
    }
}
