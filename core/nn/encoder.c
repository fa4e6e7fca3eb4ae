#include "core/nn/encoder.h"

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
    int features = frl_image_features(settings);
    declare_layer(g, name, number, layers->count, (int)frl_image_pixels(image), features,
                  settings->ortho_init);
    return features;
}

frl_encoder frl_encoder_create(frl_graph *g, const char *name, const frl_settings *settings,
                               const frl_spaces *spaces) {
    frl_state first = {g->state_count};
    frl_encoder_inputs inputs = frl_encoder_inputs_of(settings, spaces);
    int size = inputs.plain_size;
    for (int i = 0; i < inputs.count; i++) {
        frl_image image = inputs.at[i].image;
        size += frl_policy_convolves(settings->policy) ? declare_network(g, name, i, settings, image)
                                                       : (int)frl_image_pixels(image);
    }
    return (frl_encoder){frl_params_since(g, first), settings, inputs, size, size + spaces->critic_only_size};
}

frl_encoder frl_encoder_target(frl_graph *g, frl_encoder source) {
    for (int id = 1; source.params.count && id < g->state_count; id++) {
        frl_fill fill = g->states[id].fill;
        if (fill.kind == FRL_FILL_COPY && fill.source.id == source.params.first.id) {
            source.params.first.id = id;
            return source;
        }
    }
    source.params = frl_mirror(g, source.params, "target", true);
    return source;
}

static frl_node apply_network(frl_graph *g, const frl_conv_layers *layers, frl_state first, frl_image image,
                              frl_node x) {
    for (int i = 0; i < layers->count; i++, first = frl_state_after(first, 2)) {
        x = frl_convolve(g, x, image, layers->at[i].window, first, frl_state_after(first, 1));
        x = frl_unary(g, FRL_OP_RELU, x);
        image = frl_convolved(image, layers->at[i].window, layers->at[i].filters);
    }
    return frl_unary(g, FRL_OP_RELU, frl_linear(g, x, first, frl_state_after(first, 1)));
}

static bool stems_from(const frl_graph *g, frl_node x, frl_node source) {
    while (x.id > source.id)
        x = g->nodes[x.id].inputs[0];
    return x.id == source.id;
}

// What the network with these last weights has made of the source since they last changed, if anything.
static frl_node earlier_features(const frl_graph *g, frl_state last_weights, frl_node source) {
    frl_node found = {0};
    for (int id = source.id; id < g->node_count; id++) {
        const frl_node_def *def = &g->nodes[id];
        const frl_node_def *product = &g->nodes[def->inputs[0].id];
        if (def->op == FRL_OP_RELU && product->states[0].id == last_weights.id &&
            stems_from(g, (frl_node){id}, source))
            found.id = id;
        else if (found.id && frl_nodes_conflict(&g->nodes[g->nodes[found.id].inputs[0].id], def))
            found.id = 0;
    }
    return found;
}

// x, followed by some of the columns of `numbers`.
static frl_node append(frl_graph *g, frl_node x, frl_node numbers, int first, int end) {
    if (first >= end)
        return x;
    bool all = end - first == frl_shape_of(g, numbers).cols;
    return frl_join(g, x, all ? numbers : frl_slice(g, numbers, first, end - first));
}

static frl_node features_of(frl_graph *g, const frl_encoder *encoder, int number, frl_node source) {
    const frl_encoder_inputs *inputs = &encoder->inputs;
    frl_encoder_input input = inputs->at[number];
    int states_each = encoder->params.count / inputs->count;
    if (!states_each)
        return source;
    frl_state first = frl_state_after(encoder->params.first, number * states_each);
    frl_node earlier = earlier_features(g, frl_state_after(first, states_each - 2), source);
    if (earlier.id)
        return earlier;

    bool is_whole = !input.in_numbers || input.size == inputs->frame_size;
    frl_node image = is_whole ? source : (frl_node){0};
    for (int frame = 0, at = input.first; !is_whole && frame < inputs->frames;
         frame++, at += inputs->frame_size)
        image = append(g, image, source, at, at + input.size);
    return apply_network(g, &encoder->settings->cnn.layers, first, input.image, image);
}

// The features, followed by the numbers that are in no image.
static frl_node beside_numbers(frl_graph *g, const frl_encoder_inputs *inputs, frl_node x, frl_node numbers) {
    int next = 0;
    for (int frame = 0; frame < inputs->frames; frame++) {
        for (const frl_encoder_input *input = inputs->at; input < inputs->at + inputs->count; input++) {
            int first = frame * inputs->frame_size + input->first;
            if (input->in_numbers) {
                x = append(g, x, numbers, next, first);
                next = first + input->size;
            }
        }
    }
    return append(g, x, numbers, next, numbers.id ? frl_shape_of(g, numbers).cols : 0);
}

frl_observation frl_encode(frl_graph *g, frl_encoder encoder, frl_observation obs) {
    const frl_encoder_inputs *inputs = &encoder.inputs;
    if (obs.encoded || !inputs->count)
        return obs;
    frl_node features = {0};
    for (int i = 0, image = 0; i < inputs->count; i++) {
        frl_node source = inputs->at[i].in_numbers ? obs.for_actor : obs.images[image++];
        features = frl_join(g, features, features_of(g, &encoder, i, source));
    }
    frl_observation encoded = {.mask = obs.mask, .encoded = true};
    encoded.for_actor = encoded.for_critic = beside_numbers(g, inputs, features, obs.for_actor);
    if (obs.for_critic.id && obs.for_critic.id != obs.for_actor.id)
        encoded.for_critic = beside_numbers(g, inputs, features, obs.for_critic);
    return encoded;
}
