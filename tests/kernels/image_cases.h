// The cases of the image ops, for op_cases.c and test_images.c.
#pragma once

#include "core/graph/images.h"
#include "tests/kernels/trial.h"

enum { PIXELS_VARIETIES = 12, CONVOLUTION_VARIETIES = 6 };

frl_node pixels(trial *t);
frl_node convolution(trial *t);
frl_node shared_filters(trial *t);

frl_node trial_convolve(trial *t, frl_node x, frl_image input, frl_window window, int filters);
