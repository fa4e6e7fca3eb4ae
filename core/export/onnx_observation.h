// The input `observation` of an ONNX model. It is one flat row: frame after frame, the visible parts in
// their order, pixels too. Only an image that is all of it keeps its shape.
#pragma once

#include "core/export/formula.h"
#include "core/export/onnx_writer.h"

frl_onnx_shape frl_onnx_observation_shape(const frl_policy *policy);

// With images: the numbers between them, as [batch, frl_visible_raw_size].
frl_onnx_node frl_onnx_numbers(frl_onnx_graph *g, frl_formula *formula);

// One of the images, unscaled, as [batch, channels of all frames, height, width].
frl_onnx_value frl_onnx_image(frl_onnx_graph *g, const frl_policy *policy, int number);

static inline frl_onnx_shape frl_onnx_planes(frl_image image) {
    return (frl_onnx_shape){4, {0, (int64_t)image.frames * image.channels, image.height, image.width}};
}
