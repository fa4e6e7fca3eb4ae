// Numbers for people. Each result is a value, so that it can be an argument: frl_format_count(n).text.
#pragma once

#include "core/env/spaces.h"

typedef struct {
    char text[64];
} frl_formatted;

frl_formatted frl_format_count(int64_t count);                   // "1,048,576"
frl_formatted frl_format_compact(double count);                  // "950", "45.1k", "1.2M"
frl_formatted frl_format_value(double value);                    // "-151.3", "0.00312", "3e+12"; "-" for NaN
frl_formatted frl_format_bytes(uint64_t bytes);                  // "512 B", "1.5 MiB"
frl_formatted frl_format_seconds(double seconds);                // "0.25s", "42s", "3m05s", "2h10m"
frl_formatted frl_format_time(int64_t unix_seconds);             // "2031-05-04T12:30:00Z"
frl_formatted frl_format_action(const frl_action_space *action); // "6 floats in [-1, 1]"
