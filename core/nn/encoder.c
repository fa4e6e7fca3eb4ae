#include "core/nn/encoder.h"

#include "core/env/images.h"
#include "core/graph/images.h"

#include <math.h>

static void declare_layer(frl_graph *g, const char *name, int image, int layer, int ins, int outs,
                          bool orthogonal) {
    frl_state_def weight = {.rows = outs, .cols = ins, .weights = true};
    frl_state_def bias = {.cols = outs, .weights = true};
    if (orthogonal)
        weight.fill = (frl_fill){FRL_FILL_ORTHOGONAL, .scale = M_SQRT2};
    else
        weight.fill = bias.fill = (frl_fill){FRL_FILL_UNIFORM, .scale = 1 / sqrt(ins)};
    frl_add_state(g, weight, "%s.%d.%d.weight", name, image, layer);
    frl_add_state(g, bias, "%s.%d.%d.bias", name, image, layer);
}

// Gives the number of features.
static int declare_network(frl_graph *g, const char *name, int number, const frl_settings *settings,
                           frl_image image) {
    const frl_conv_layers *layers = &settings->cnn.layers;
    for (int i = 0; i < layers->count; i++) {
        frl_window window = layers->at[i].window;
        declare_layer(g, name, number, i, image.channels * window.size * window.size, layers->at[i].filters,
                      settings->ortho_init);
        image = frl_convolved(image, window, layers->at[i].filters);
    }
    bool is_part = frl_policy_extractor(settings->policy) == FRL_COMBINED_EXTRACTOR;
    int features = is_part ? settings->cnn.part_features : settings->cnn.features;
    declare_layer(g, name, number, layers->count, (int)frl_image_pixels(image), features,
                  settings->ortho_init);
    return features;
}

frl_encoder frl_encoder_create(frl_graph *g, const char *name, const frl_settings *settings,
                               const frl_spaces *spaces) {
    frl_state first = {g->state_count};
    frl_images images = frl_images_of(spaces);
    int features = 0;
    for (int i = 0; i < images.count; i++) {
        frl_image image = frl_planar(images.at[i].image);
        features += frl_policy_convolves(settings->policy) ? declare_network(g, name, i, settings, image)
                                                           : (int)frl_image_pixels(image);
    }
    return (frl_encoder){frl_params_since(g, first), settings, features + frl_visible_size(spaces),
                         features + frl_critic_input_size(spaces)};
}

static frl_node apply_network(frl_graph *g, const frl_conv_layers *layers, frl_state first, frl_node x) {
    frl_image image = frl_planar(g->nodes[x.id].image);
    for (int i = 0; i < layers->count; i++, first = frl_state_after(first, 2)) {
        x = frl_convolve(g, x, image, layers->at[i].window, first, frl_state_after(first, 1));
        x = frl_unary(g, FRL_OP_RELU, x);
        image = frl_convolved(image, layers->at[i].window, layers->at[i].filters);
    }
    return frl_unary(g, FRL_OP_RELU, frl_linear(g, x, first, frl_state_after(first, 1)));
}

frl_observation frl_encode(frl_graph *g, frl_encoder encoder, frl_observation obs) {
    if (!obs.image_count)
        return obs;
    frl_node features = {0};
    int states_each = encoder.params.count / obs.image_count;
    for (int i = 0; i < obs.image_count; i++) {
        frl_state first = frl_state_after(encoder.params.first, i * states_each);
        frl_node x = obs.images[i];
        features = frl_join(g, features,
                            states_each ? apply_network(g, &encoder.settings->cnn.layers, first, x) : x);
    }
    frl_observation encoded = {.for_actor = frl_join(g, features, obs.for_actor), .mask = obs.mask};
    bool same = obs.for_critic.id == obs.for_actor.id || !obs.for_critic.id;
    encoded.for_critic = same ? encoded.for_actor : frl_join(g, features, obs.for_critic);
    return encoded;
}
