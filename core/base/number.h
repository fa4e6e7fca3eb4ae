// Numbers as text, with a decimal point whatever locale the host program has set.
#pragma once

#include <stdbool.h>

// False unless the whole text is one number as strtod reads it, "nan" and "inf" included.
bool frl_number_parse(const char *text, double *value);

typedef struct {
    char text[32];
} frl_number_text;

// Short text that reads back as the same double: "64", "0.0003", "1e-05", "nan", "-inf".
frl_number_text frl_number_format(double value);
frl_number_text frl_number_format_float(float value); // likewise, as the same float
