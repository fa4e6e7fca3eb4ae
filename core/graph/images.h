// The ops on images. An image's value is planar: its columns are [channel][y][x].
//
// PIXELS reads the frames of `image` from the bytes of a float table, and multiplies them by values[0]. With
// an index of several columns, frame f is in the row that column f names, from the table's column `first`.
// Otherwise the frames follow one another in one row, as in an observation.
//
// A convolution has no padding. Its weights are [filter][channel][y][x], its `image` is its input's, with one
// frame, and `window` moves over that.
#pragma once

#include "core/graph/graph.h"

frl_node frl_pixels(frl_graph *g, frl_state table, frl_node index, int first, frl_image image, double scale);
frl_node frl_convolve(frl_graph *g, frl_node x, frl_image input, frl_window window, frl_state weights,
                      frl_state bias);

// What frl_pixels makes of an image.
static inline frl_image frl_planar(frl_image image) {
    return (frl_image){1, image.frames * image.channels, image.height, image.width, false};
}

// What a convolution makes of one that is at least as large as its window.
static inline frl_image frl_convolved(frl_image input, frl_window window, int filters) {
    return (frl_image){1, filters, (input.height - window.size) / window.stride + 1,
                       (input.width - window.size) / window.stride + 1, false};
}

// For shapes.c: sets the node's shape, and tells whether the operands fit.
bool frl_infer_image_op(const frl_graph *g, frl_node_def *def);
