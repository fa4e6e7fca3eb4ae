// Steps whose kernels take a whole row at a time.
#include "backends/cpu/steps.h"

#include <string.h>

void frl_cpu_whole_row(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    const frl_node_def *def = &step->step->def;
    for (int member = 0; member < def->shape.members; member++)
        slice->kernels->whole_row[def->op](&(frl_row_work){
            .out = frl_cpu_at(slice, &step->out, member, 0),
            .x = frl_cpu_at(slice, &step->in[0], member, 0),
            .y = frl_cpu_at(slice, &step->in[1], member, 0),
            .blocks = slice->blocks,
            .cols = def->shape.cols,
            .y_cols = (int)(step->in[1].block_stride / slice->kernels->lanes),
            .member = member,
            .value = def->values[0],
        });
}

void frl_cpu_sort(const frl_cpu_slice *slice, const frl_cpu_step *step) {
    ptrdiff_t floats = step->in[0].block_stride;
    for (int block = 0; block < slice->blocks; block++)
        for (int member = 0; member < step->in_shape.members; member++)
            memcpy(frl_cpu_at(slice, &step->out, 0, block) + member * floats,
                   frl_cpu_at(slice, &step->in[0], member, block), floats * sizeof(float));
    slice->kernels->sort(frl_cpu_at(slice, &step->out, 0, 0), slice->blocks, step->step->def.shape.cols);
}
