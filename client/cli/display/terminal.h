// What a stream can show, and text made safe to show on it.
#pragma once

#include "core/base/buffer.h"

#include <stdio.h>

#define FRL_STYLE_ACCENT "\033[36m"
#define FRL_STYLE_FAINT "\033[2m"
#define FRL_STYLE_PLAIN "\033[0m"

typedef struct {
    int columns, rows;
    bool live; // a line can be redrawn
    bool unicode;
    bool colour;
} frl_terminal;

frl_terminal frl_terminal_of(FILE *stream);

// One of the styles above, or nothing where there is no colour.
static inline const char *frl_terminal_style(const frl_terminal *terminal, const char *style) {
    return terminal->colour ? style : "";
}

// Appends the text with '?' for each byte that is not UTF-8 and each character that could drive a terminal
// or reorder a line. Line feeds and tabs stay, and a carriage return before a line feed goes.
void frl_terminal_clean(const char *text, size_t size, frl_buffer *out);

// Like fwrite and fprintf, through frl_terminal_clean. All text from a file, flag or daemon goes this way.
void frl_write_text(FILE *stream, const char *text, size_t size);
void frl_print(FILE *stream, const char *format, ...) FRL_PRINTF(2);
