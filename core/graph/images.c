#include "core/graph/images.h"

frl_node frl_pixels(frl_graph *g, frl_state table, frl_node index, int first, frl_image image, double scale) {
    return frl_emit(g, (frl_node_def){FRL_OP_PIXELS, .inputs = {index}, .states = {table}, .first = first,
                                      .image = image, .values = {scale}});
}

frl_node frl_convolve(frl_graph *g, frl_node x, frl_image input, frl_window window, frl_state weights,
                      frl_state bias) {
    return frl_emit(g, (frl_node_def){FRL_OP_CONV, .inputs = {x}, .states = {weights, bias}, .image = input,
                                      .window = window});
}

static bool image_fits(frl_image image) {
    const int sides[] = {image.frames, image.channels, image.height, image.width};
    int64_t pixels = 1;
    for (size_t i = 0; i < FRL_COUNT(sides); i++)
        if (sides[i] < 1 || (pixels *= sides[i]) > FRL_MAX_GRAPH_COLS)
            return false;
    return true;
}

static frl_shape value_of(frl_image image) {
    return (frl_shape){FRL_F32, 1, image_fits(image) ? (int)frl_image_pixels(image) : 0, true};
}

static bool pixels_fit(const frl_graph *g, const frl_node_def *def) {
    const frl_state_def *table = &g->states[def->states[0].id];
    frl_shape index = def->inputs[0].id ? frl_shape_of(g, def->inputs[0]) : (frl_shape){FRL_I32, 1, 1, true};
    int frames_in_row = index.cols == 1 ? def->image.frames : 1;
    return !table->weights && table->members == 1 && table->dtype == FRL_F32 && index.batched &&
           index.members == 1 && (index.cols == 1 || index.cols == def->image.frames) && def->first >= 0 &&
           frames_in_row * frl_frame_floats(def->image) <= table->cols - def->first;
}

static bool filters_fit(const frl_graph *g, const frl_node_def *def) {
    const frl_state_def *weights = &g->states[def->states[0].id];
    const frl_state_def *bias = &g->states[def->states[1].id];
    frl_image input = def->image;
    frl_window window = def->window;
    int side = FRL_MIN(input.height, input.width);
    return input.frames == 1 && !input.channels_last && window.size >= 1 && window.size <= side &&
           window.stride >= 1 && window.stride <= FRL_MAX_CONV_WINDOW && window.size <= FRL_MAX_CONV_WINDOW &&
           weights->weights && weights->members == 1 &&
           weights->cols == input.channels * window.size * window.size &&
           (!def->states[1].id ||
            (bias->weights && bias->members == 1 && bias->rows == 1 && bias->cols == weights->rows));
}

bool frl_infer_image_op(const frl_graph *g, frl_node_def *def) {
    frl_shape input = def->shape = value_of(def->image);
    if (!input.cols || def->op == FRL_OP_PIXELS)
        return input.cols && pixels_fit(g, def);
    if (!filters_fit(g, def))
        return false;

    frl_shape output = value_of(frl_convolved(def->image, def->window, g->states[def->states[0].id].rows));
    frl_shape x = frl_shape_of(g, def->inputs[0]);
    switch (def->op) {
    case FRL_OP_CONV: def->shape = output; return output.cols && frl_same_shape(x, input);
    case FRL_OP_CONV_INPUT_GRAD: return frl_same_shape(x, output);
    default:
        def->shape = (frl_shape){0};
        return frl_same_shape(x, input) && frl_same_shape(frl_shape_of(g, def->inputs[1]), output);
    }
}
