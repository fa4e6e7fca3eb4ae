// The ops of core/graph/images.h.
#include "backends/cpu/steps.h"

#include <assert.h>

void frl_cpu_pixels(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    const frl_node_def *def = &step->step->def;
    const frl_state_def *table = &slice->session->base.graph->states[def->states[0].id];
    bool apart = def->inputs[0].id && step->in_shape.cols > 1;
    int lanes = slice->kernels->lanes;
    for (int block = 0; block < slice->blocks; block++)
        for (ptrdiff_t frame = 0; frame < def->image.frames; frame++) {
            frl_gathering g = {
                .out = frl_cpu_at(slice, &step->out, 0, block) + frame * frl_frame_pixels(def->image) * lanes,
                .stride = table->cols,
                .rows = FRL_MIN(lanes, slice->rows - block * lanes),
            };
            ptrdiff_t first_row = 0;
            if (def->inputs[0].id)
                g.index = (const frl_cpu_word *)frl_cpu_at(slice, &step->in[0], 0, block) +
                          frame * step->in[0].col_stride;
            else
                first_row = slice->session->first_row + slice->first_row + block * lanes;
            for (int row = 0; row < g.rows; row++)
                assert((g.index ? g.index[row] : first_row + row) < table->rows);
            const float *frames = (const float *)frl_cpu_state_of(slice, step, 0)->data + def->first;
            slice->kernels->unpack_pixels(
                &g, frames + first_row * g.stride + (apart ? 0 : frame * frl_frame_floats(def->image)),
                def->image, (float)def->values[0]);
        }
}

static frl_convolution convolution_of(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    const frl_node_def *def = &step->step->def;
    const frl_cpu_state *weights = frl_cpu_state_of(slice, step, 0);
    const float *first = frl_cpu_at(slice, &step->in[0], 0, 0);
    const float *second = def->inputs[1].id ? frl_cpu_at(slice, &step->in[1], 0, 0) : NULL;
    bool of_weights = def->op == FRL_OP_CONV_GRAD;
    return (frl_convolution){
        .out = of_weights ? weights->partial[slice->index] : frl_cpu_at(slice, &step->out, 0, 0),
        .x = first,
        .dy = of_weights ? second : first,
        .operand = second,
        .weights = weights->data,
        .bias = frl_cpu_state_of(slice, step, 1)->data,
        .scratch = slice->arena + slice->program->filter_scratch,
        .stride = (ptrdiff_t)weights->stride,
        .input = def->image,
        .window = def->window,
        .filters = slice->session->base.graph->states[def->states[0].id].rows,
        .rows = slice->rows,
        .epilogue = step->step->epilogue,
        .epilogue_kernel = slice->kernels->map[step->step->epilogue],
    };
}

void frl_cpu_convolve(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    const frl_node_def *def = &step->step->def;
    frl_convolution c = convolution_of(slice, step);
    if (def->op == FRL_OP_CONV)
        slice->kernels->convolve(&c);
    else if (def->op == FRL_OP_CONV_INPUT_GRAD)
        slice->kernels->convolve_input_gradient(&c);
    else
        slice->kernels->convolve_weight_gradient(&c, frl_cpu_state_of(slice, step, 1)->partial[slice->index],
                                                 def->accumulate);
}

// A layer is a convolution of one pixel. That kernel's time follows the rows, and it sums in the same order.
void frl_cpu_product_of_few_rows(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    frl_cpu_state *weights = &slice->session->states[step->step->def.states[0].id];
    frl_convolution c = convolution_of(slice, step);
    c.input = (frl_image){1, step->in_shape.cols, 1, 1, false};
    c.window = (frl_window){1, 1};
    c.scratch = weights->packed;
    c.is_packed = weights->is_packed;
    slice->kernels->convolve(&c);
    weights->is_packed = true;
}
