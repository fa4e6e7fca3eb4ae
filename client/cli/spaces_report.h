// An env's spaces as the commands show them.
#pragma once

#include "client/cli/output.h"
#include "core/env/spaces.h"

typedef struct {
    char text[96];
} frl_action_text;

frl_action_text frl_describe_action(const frl_action_space *action); // "6 floats in [-1, 1]"
json_t *frl_report_spaces(const frl_spaces *spaces);
