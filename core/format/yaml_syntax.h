// Messages for text that is no YAML. `text` is cleaned, and `start` is the place of its first line.
#pragma once

#include "core/format/yaml_tree.h"

#include <yaml.h>

// Sets the error for what stopped the parser.
void frl_yaml_explain_syntax(const yaml_parser_t *parser, const char *text, frl_yaml start, frl_error *error);

// Refuses what libyaml would be too slow over.
bool frl_yaml_check_directives(const char *text, frl_yaml start, frl_error *error);
