// YAML values whose reader does not know their types, as JSON.
#pragma once

#include "core/format/yaml_tree.h"

#include <float.h>

// JSON has no infinity, so this stands for it, with either sign.
#define FRL_JSON_INFINITY DBL_MAX

// A new jansson value. An unquoted scalar is a number (1e-3, 1_000, 0x10) or a truth value (true, yes, on)
// if it can be; keys are text. NULL with FRL_BAD_INPUT for a number that JSON cannot hold.
struct json_t *frl_yaml_to_json(const frl_yaml *node, frl_error *error);
