// The names of a sweep and of its points. They are file names too, and need no quoting in a shell.
#pragma once

#include "core/base/buffer.h"
#include "core/format/yaml_tree.h"

#define FRL_SWEEP_SEPARATOR "," // between the parts of a name, and in none of them

// Appends the value of `name`, or with NULL the stem of the file's path.
bool frl_sweep_write_name(const frl_yaml *name, const char *path, frl_buffer *out, frl_error *error);

// The setting's own name, if the key is an alias of one.
const char *frl_sweep_setting_name(const frl_yaml *key);

// Appends ",setting=value" for each item of the mapping to the sweep's name in `out`, and leaves room for a
// seed. The result depends neither on the items' order nor on how a number or a truth value is spelt.
void frl_sweep_write_values(const frl_yaml *values, frl_buffer *out);
