// The ops of core/graph/images.h.
#include "core/graph/images.h"

#include "backends/reference/session.h"

#include <string.h>

static void read_pixels(const frl_reference_session *s, const frl_node_def *def, int row, double *out) {
    frl_image image = def->image;
    frl_node index = def->inputs[0];
    bool apart = index.id && frl_shape_of(s->base.graph, index).cols > 1;
    int area = image.height * image.width;
    for (int frame = 0; frame < image.frames; frame++) {
        int source = index.id ? (int)*frl_reference_at(s, index, 0, row, frame) : s->first_row + row;
        int first = def->first + (apart ? 0 : frame * frl_frame_floats(image));
        const uint8_t *bytes = (const uint8_t *)frl_reference_float(s, def->states[0], 0, source, first);
        for (int channel = 0; channel < image.channels; channel++)
            for (int at = 0; at < area; at++)
                *out++ = (double)(float)def->values[0] *
                         bytes[image.channels_last ? at * image.channels + channel : channel * area + at];
    }
}

// One row of a convolution. A gradient is NULL where it is not wanted.
typedef struct {
    const float *weights;
    const double *x, *dy;
    double *y, *dx, *dw;
} convolution;

// Visits every product of a weight and an input, all of which add to output number `out`.
static void visit_window(const frl_node_def *def, const convolution *c, int weight, int top, int left,
                         int out) {
    frl_image image = def->image;
    for (int channel = 0; channel < image.channels; channel++)
        for (int y = top; y < top + def->window.size; y++)
            for (int x = left; x < left + def->window.size; x++, weight++) {
                int in = (channel * image.height + y) * image.width + x;
                if (c->y)
                    c->y[out] += c->weights[weight] * c->x[in];
                if (c->dx)
                    c->dx[in] += c->weights[weight] * c->dy[out];
                if (c->dw)
                    c->dw[weight] += c->x[in] * c->dy[out];
            }
}

static void convolve(const frl_reference_session *s, const frl_node_def *def, convolution c) {
    const frl_state_def *filters = &s->base.graph->states[def->states[0].id];
    frl_image output = frl_convolved(def->image, def->window, filters->rows);
    c.weights = s->states[def->states[0].id];
    for (int filter = 0, out = 0; filter < output.channels; filter++)
        for (int y = 0; y < output.height; y++)
            for (int x = 0; x < output.width; x++, out++) {
                if (c.y)
                    c.y[out] = *frl_reference_float(s, def->states[1], 0, 0, filter);
                if (c.dw)
                    s->gradients[def->states[1].id][filter] += c.dy[out];
                visit_window(def, &c, filter * filters->cols, y * def->window.stride, x * def->window.stride,
                             out);
            }
}

void frl_reference_image_op(frl_reference_session *s, frl_node node) {
    const frl_node_def *def = &s->base.graph->nodes[node.id];
    double *dw = def->op == FRL_OP_CONV_GRAD ? frl_reference_start_gradient(s, def, 0) : NULL;
    if (dw)
        frl_reference_start_gradient(s, def, 1);
    for (int row = 0; row < s->rows; row++) {
        double *out = dw ? NULL : frl_reference_at(s, node, 0, row, 0);
        if (def->op == FRL_OP_PIXELS) {
            read_pixels(s, def, row, out);
            continue;
        }
        const double *x = frl_reference_at(s, def->inputs[0], 0, row, 0);
        if (dw) {
            const double *dy = frl_reference_at(s, def->inputs[1], 0, row, 0);
            convolve(s, def, (convolution){.x = x, .dy = dy, .dw = dw});
        } else if (def->op == FRL_OP_CONV) {
            convolve(s, def, (convolution){.x = x, .y = out});
        } else {
            memset(out, 0, def->shape.cols * sizeof *out);
            convolve(s, def, (convolution){.dy = x, .dx = out});
        }
    }
}
