// TensorBoard event files: `Event` messages in TFRecord frames. Times are seconds since 1970.
#pragma once

#include "core/base/buffer.h"

#include <stdint.h>
#include <stdio.h>

// The record that must come first.
void frl_tensorboard_write_header(frl_buffer *out, double wall_time);
void frl_tensorboard_write_scalar(frl_buffer *out, double wall_time, int64_t step, const char *tag,
                                  float value);

// Where the intact records of a file that these wrote end, leaving out the last ones whose steps lie past
// `last_step`.
int64_t frl_tensorboard_measure(FILE *file, int64_t last_step);
