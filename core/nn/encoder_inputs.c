#include "core/nn/encoder_inputs.h"

#include "core/graph/images.h"
#include "core/job/settings_table.h"
#include "core/policy/layout.h"
#include "core/policy/layout_images.h"

#include <inttypes.h>
#include <stdio.h>

#define REFUSE(...) frl_fail(error, FRL_BAD_INPUT, __VA_ARGS__)

static bool holds_float_image(const frl_observation_part *part) {
    return !part->image.frames && !part->count && !part->critic_only && part->rank == 3 &&
           part->size == (int64_t)part->shape[0] * part->shape[1] * part->shape[2];
}

static void add_input(frl_encoder_inputs *inputs, frl_encoder_input input) {
    if (inputs->count < FRL_MAX_IMAGES)
        inputs->at[inputs->count] = input;
    inputs->count++;
    inputs->plain_size -= inputs->frames * input.size;
}

frl_encoder_inputs frl_encoder_inputs_of(const frl_settings *settings, const frl_spaces *spaces) {
    const frl_layout *layout = &spaces->layout;
    frl_encoder_inputs inputs = {.plain_size = frl_visible_size(spaces)};
    for (int i = 0; i < layout->part_count && !layout->parts[i].critic_only; i++)
        inputs.frame_size += frl_part_encoded_size(&layout->parts[i]);
    inputs.frames = inputs.frame_size ? inputs.plain_size / inputs.frame_size : 0;

    frl_images images = frl_images_of(spaces);
    bool takes_floats = settings->cnn.raw_pixels && frl_policy_convolves(settings->policy);
    for (int i = 0, image = 0, first = 0; i < layout->part_count; i++) {
        const frl_observation_part *part = &layout->parts[i];
        frl_image array = {inputs.frames, part->shape[0], part->shape[1], part->shape[2], false};
        if (part->image.frames)
            add_input(&inputs, (frl_encoder_input){frl_planar(images.at[image++].image), .part = i});
        else if (takes_floats && holds_float_image(part))
            add_input(&inputs, (frl_encoder_input){frl_planar(array), i, true, first, part->size});
        first += frl_part_encoded_size(part);
    }
    return inputs;
}

bool frl_encoder_flattens_an_array(const frl_settings *settings, const frl_spaces *spaces) {
    for (int i = 0; !settings->cnn.raw_pixels && i < spaces->layout.part_count; i++)
        if (holds_float_image(&spaces->layout.parts[i]))
            return true;
    return false;
}

static const char *policy_like(const frl_settings *settings, frl_extractor extractor) {
    return frl_policy_kind_name(frl_policy_with(settings->policy, extractor));
}

// Spaces do not keep the type or the bounds of an array that is no image, so this names both.
static bool refuse_without_image(const frl_settings *settings, const frl_spaces *spaces, frl_error *error) {
    const char *policy = frl_policy_kind_name(settings->policy);
    const frl_observation_part *array = spaces->layout.parts;
    while (array < spaces->layout.parts + spaces->layout.part_count && array->rank < 2)
        array++;
    if (array == spaces->layout.parts + spaces->layout.part_count)
        return REFUSE("%s needs an image, and %s observes only vectors; use %s, or have the env return its "
                      "pixels as a uint8 Box",
                      policy, settings->env, policy_like(settings, FRL_FLATTEN_EXTRACTOR));
    char shape[16 * FRL_MAX_PART_RANK] = "";
    for (int axis = 0, length = 0; axis < array->rank; axis++)
        length += snprintf(shape + length, sizeof shape - length, axis ? ", %d" : "%d", array->shape[axis]);
    return REFUSE(
        "%s needs an image, and the array of shape (%s) that %s observes is not one: an image has 2 "
        "to 4 axes, the dtype uint8, and the bounds 0 and 255. Declare it so; or, if it is scaled "
        "already and has the shape (channels, height, width), set normalize_images: false",
        policy, shape, settings->env);
}

static bool check_policy(const frl_settings *settings, const frl_spaces *spaces,
                         const frl_encoder_inputs *inputs, frl_error *error) {
    if (inputs->count > FRL_MAX_IMAGES)
        return REFUSE("%s observes %d images, and the limit is %d; join some as channels of one",
                      settings->env, inputs->count, FRL_MAX_IMAGES);
    if (frl_policy_extractor(settings->policy) != FRL_NATURE_CNN)
        return true;
    if (!inputs->count)
        return refuse_without_image(settings, spaces, error);
    return (inputs->count == 1 && !inputs->plain_size) ||
           REFUSE("%s takes one image and nothing else, and %s observes %d image%s%s; use %s",
                  frl_policy_kind_name(settings->policy), settings->env, inputs->count,
                  inputs->count > 1 ? "s" : "", inputs->plain_size ? " beside other numbers" : "",
                  policy_like(settings, FRL_COMBINED_EXTRACTOR));
}

static bool check_effects(const frl_settings *settings, const frl_spaces *spaces,
                          const frl_encoder_inputs *inputs, frl_error *error) {
    static const char *const of_networks[] = {"cnn_arch", "cnn_output_dim", "share_features_extractor"};
    if (settings->normalize.norm_obs && !frl_mask_start(spaces))
        return REFUSE("normalize has no effect on images, and %s observes nothing else; remove it, or set "
                      "normalize: {norm_obs: false} to scale only rewards",
                      settings->env);
    const char *idle = settings->cnn.raw_pixels ? "normalize_images" : NULL;
    for (size_t i = 0; !idle && frl_policy_convolves(settings->policy) && i < FRL_COUNT(of_networks); i++)
        idle = frl_setting_is_changed(of_networks[i], settings) ? of_networks[i] : NULL;
    return inputs->count || !idle ||
           REFUSE(
               "%s has no effect, since %s observes no image, which is a uint8 Box from 0 to 255; remove it",
               idle, settings->env);
}

// The least side from which the last layer gets one whole window. It can pass any integer.
static double least_side(const frl_conv_layers *layers) {
    double side = 1;
    for (int i = layers->count - 1; i >= 0; i--)
        side = (side - 1) * layers->at[i].window.stride + layers->at[i].window.size;
    return side;
}

static bool check_layer(const frl_settings *settings, const char *what, int layer, int64_t ins, int outs,
                        int64_t values, frl_error *error) {
    bool is_linear = layer == settings->cnn.layers.count;
    if (FRL_MAX(ins, values) > FRL_MAX_GRAPH_COLS)
        return REFUSE("for %s, layer %d of cnn_arch %s %" PRId64 " values, and the limit is %d; use fewer "
                      "filters, a longer stride or a smaller image",
                      what, layer + 1, ins > values ? "reads" : "gives", FRL_MAX(ins, values),
                      FRL_MAX_GRAPH_COLS);
    if (ins * outs > FRL_MAX_ENCODER_LAYER_WEIGHTS)
        return REFUSE("for %s, %s has %" PRId64
                      " x %d weights, and the limit is %d; use fewer filters, longer "
                      "strides or a smaller image",
                      what, is_linear ? "the layer after cnn_arch" : "a layer of cnn_arch", ins, outs,
                      FRL_MAX_ENCODER_LAYER_WEIGHTS);
    return !settings->ortho_init || FRL_MIN(ins, outs) <= FRL_MAX_ORTHOGONAL_WIDTH ||
           REFUSE("for %s, the layer after cnn_arch is %" PRId64 " x %d, and ortho_init's limit is %d on the "
                  "narrower side; turn it off, or use fewer features",
                  what, ins, outs, FRL_MAX_ORTHOGONAL_WIDTH);
}

static bool check_size(const frl_settings *settings, const char *name, frl_encoder_input input,
                       frl_error *error) {
    const frl_conv_layers *layers = &settings->cnn.layers;
    frl_image image = input.image;
    char what[FRL_MAX_PART_NAME_BYTES + 32];
    snprintf(what, sizeof what, name[0] ? "the image \"%s\"" : "the image%s", name);
    double least = least_side(layers);
    if (FRL_MIN(image.height, image.width) < least)
        return REFUSE(
            "%s of %s is %dx%d with %d channel%s, and the smallest that fits cnn_arch is %.0fx%.0f; "
            "enlarge it, or give cnn_arch smaller filters and strides%s",
            what, settings->env, image.height, image.width, image.channels, image.channels > 1 ? "s" : "",
            least, least, input.in_numbers ? ". An image of floats must have its channels first" : "");
    for (int i = 0; i < layers->count; i++) {
        frl_window window = layers->at[i].window;
        int64_t ins = (int64_t)image.channels * window.size * window.size;
        image = frl_convolved(image, window, layers->at[i].filters);
        if (!check_layer(settings, what, i, ins, image.channels, frl_image_pixels(image), error))
            return false;
    }
    return check_layer(settings, what, layers->count, frl_image_pixels(image), frl_image_features(settings),
                       0, error);
}

bool frl_check_encoder_inputs(const frl_settings *settings, const frl_spaces *spaces, frl_error *error) {
    frl_encoder_inputs inputs = frl_encoder_inputs_of(settings, spaces);
    if (!check_policy(settings, spaces, &inputs, error) || !check_effects(settings, spaces, &inputs, error))
        return false;
    for (int i = 0; frl_policy_convolves(settings->policy) && i < inputs.count; i++)
        if (!check_size(settings, spaces->layout.parts[inputs.at[i].part].name, inputs.at[i], error))
            return false;
    return true;
}
