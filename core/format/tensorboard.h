// TensorBoard event files: `Event` messages in TFRecord frames. Times are seconds since 1970.
#pragma once

#include "core/base/buffer.h"

#include <stdint.h>

// The record that must come first.
void frl_tensorboard_write_header(frl_buffer *out, double wall_time);
void frl_tensorboard_write_scalar(frl_buffer *out, double wall_time, int64_t step, const char *tag,
                                  float value);
