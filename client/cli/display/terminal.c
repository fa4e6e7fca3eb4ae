#include "client/cli/display/terminal.h"

#include "core/base/utf8.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { DEFAULT_COLUMNS = 80, DEFAULT_ROWS = 24, MAX_COLUMNS = 1000 };

static const char *variable(const char *name) {
    const char *value = getenv(name);
    return value ? value : "";
}

// With no locale at all, as in most containers, the terminal beyond is nearly always UTF-8.
static bool locale_is_utf8(void) {
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < FRL_COUNT(names); i++)
        if (*variable(names[i]))
            return strcasestr(variable(names[i]), "utf-8") || strcasestr(variable(names[i]), "utf8");
    return true;
}

frl_terminal frl_terminal_of(FILE *stream) {
    const char *kind = variable("TERM");
    frl_terminal terminal = {.columns = DEFAULT_COLUMNS, .rows = DEFAULT_ROWS};
    terminal.live = isatty(fileno(stream)) && strcmp(kind, "dumb") != 0;
    terminal.colour = terminal.live && !*variable("NO_COLOR");
    terminal.unicode = locale_is_utf8() && strcmp(kind, "linux") != 0; // the console's font has no Braille

    struct winsize size;
    long columns = strtol(variable("COLUMNS"), NULL, 10);
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0) {
        columns = size.ws_col;
        terminal.rows = size.ws_row;
    }
    if (columns > 0)
        terminal.columns = (int)FRL_MIN(columns, MAX_COLUMNS);
    return terminal;
}

static bool is_safe(uint32_t c) {
    bool control = (c < ' ' && c != '\n' && c != '\t') || (c >= 0x7f && c <= 0x9f);
    bool reorders = (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
    return !control && !reorders;
}

void frl_terminal_clean(const char *text, size_t size, frl_buffer *out) {
    for (size_t at = 0; at < size;) {
        uint32_t code_point = 0;
        size_t length = frl_utf8_decode(text + at, size - at, &code_point);
        if (length > 0 && is_safe(code_point))
            frl_buffer_append(out, text + at, length);
        else if (!(text[at] == '\r' && at + 1 < size && text[at + 1] == '\n'))
            frl_buffer_append(out, "?", 1);
        at += FRL_MAX(length, 1);
    }
}

void frl_write_text(FILE *stream, const char *text, size_t size) {
    frl_buffer clean = {0};
    frl_terminal_clean(text, size, &clean);
    if (clean.size > 0)
        fwrite(clean.data, 1, clean.size, stream);
    frl_buffer_free(&clean);
}

void frl_print(FILE *stream, const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        return;
    frl_write_text(stream, text, (size_t)size);
    free(text);
}
