// Results on standard output.
#pragma once

#include "client/cli/display/table.h"

#include <jansson.h>

json_t *frl_json_text(const char *text);        // repairs bad UTF-8; null for ""
json_t *frl_json_number(double value);          // null unless finite
json_t *frl_json_error(const frl_error *error); // {"kind", "message"}

// Appends the value as one line of ASCII, with no line feed, and releases it. NULL counts as lack of memory.
void frl_json_write(json_t *value, frl_buffer *out);

// Each prints its argument and releases it. The buffer's text must already be safe for a terminal.
bool frl_output_buffer(frl_buffer *text, frl_error *error);
bool frl_output_json(json_t *value, frl_error *error);
bool frl_output_table(frl_table *table, frl_error *error);

// False if this or any earlier write to standard output has failed.
bool frl_output_flush(frl_error *error);

void frl_report_error(const frl_error *error); // on standard error
