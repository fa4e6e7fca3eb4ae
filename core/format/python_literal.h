// A Python literal that a YAML file keeps in a string, such as "dict(net_arch=[64, 64],
// activation_fn=nn.ReLU)". It is parsed, and nothing in it is ever run.
#pragma once

#include "core/format/yaml_tree.h"

// Reads a scalar's text into a tree whose nodes all have the scalar's place. `dict(...)` and `{...}` become
// mappings, lists and tuples lists, and None null. Numbers, strings and dotted names become scalars. NULL
// with FRL_BAD_INPUT for anything else, such as arithmetic or another call, and past the limits of a YAML
// file. `name` stands for the literal in messages.
const frl_yaml *frl_python_literal_parse(frl_arena *arena, const char *name, const frl_yaml *scalar,
                                         frl_error *error);
