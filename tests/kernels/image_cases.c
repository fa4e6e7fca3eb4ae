#include "tests/kernels/image_cases.h"

frl_node trial_convolve(trial *t, frl_node x, frl_image input, frl_window window, int filters) {
    frl_state weights = trial_weights(t, 1, filters, input.channels * window.size * window.size);
    return frl_convolve(t->g, x, input, window, weights, trial_weights(t, 1, 1, filters));
}

// Frames that end inside a word and that fill whole squares, in both channel orders. They are found by the
// row's own number, by an index, and by an index for each.
frl_node pixels(trial *t) {
    static const frl_image images[] = {
        {1, 1, 1, 1, false}, {3, 3, 5, 7, false}, {2, 3, 9, 5, true}, {2, 4, 4, 8, true}};
    frl_image image = images[t->variety % FRL_COUNT(images)];
    int form = t->variety / (int)FRL_COUNT(images);
    int frames_in_row = form == 2 ? 1 : image.frames;
    frl_state table =
        trial_table(t, FRL_F32, FRL_MAX(23, t->rows), 3 + frames_in_row * frl_frame_floats(image));
    frl_node index = {0};
    if (form > 0)
        index = frl_rows(t->g, trial_table(t, FRL_I32, t->rows, form == 2 ? image.frames : 1));
    return frl_pixels(t->g, table, index, 3, image, 1.0 / 255);
}

// Two layers, so that each activation finishes a convolution and its gradient an input gradient.
frl_node convolution(trial *t) {
    static const struct {
        frl_image image;
        frl_window first, second;
        frl_op activation;
    } forms[CONVOLUTION_VARIETIES] = {
        {{1, 2, 6, 5, false}, {3, 1}, {2, 1}, FRL_OP_RELU},
        {{1, 1, 9, 8, false}, {4, 2}, {2, 2}, FRL_OP_TANH},
        {{1, 3, 7, 8, false}, {2, 3}, {1, 2}, FRL_OP_ELU},
        {{1, 2, 3, 3, false}, {3, 5}, {1, 1}, FRL_OP_LEAKY_RELU},
        {{1, 9, 2, 3, false}, {1, 1}, {2, 1}, FRL_OP_RELU},
        {{1, 1, 5, 9, false}, {2, 1}, {3, 2}, FRL_OP_NEG},
    };
    frl_image image = forms[t->variety].image;
    frl_window window = forms[t->variety].first;
    frl_node x = trial_operand(t, 1, (int)frl_image_pixels(image), true);
    x = frl_unary(t->g, forms[t->variety].activation, trial_convolve(t, x, image, window, 3));
    return trial_convolve(t, x, frl_convolved(image, window, 3), forms[t->variety].second, 2);
}

// The second use adds to the first's gradients. Lanes past the last row hold 0 / 0.
frl_node shared_filters(trial *t) {
    frl_graph *g = t->g;
    frl_image image = {1, 2, 4, 5, false};
    frl_window window = {2, 1};
    frl_node data = trial_data(t, (int)frl_image_pixels(image));
    frl_node x = frl_mul(g, data, frl_div(g, data, data));
    frl_state weights = trial_weights(t, 1, 2, 8);
    frl_state bias = trial_weights(t, 1, 1, 2);
    x = frl_tanh(g, frl_convolve(g, x, image, window, weights, bias));
    x = frl_convolve(g, x, frl_convolved(image, window, 2), window, weights, bias);
    return frl_add(g, x, frl_slice(g, frl_div(g, data, data), 0, 1));
}
