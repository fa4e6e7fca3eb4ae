#include "core/export/c_text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_COLUMNS = 110 };

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

bool frl_c_check_prefix(const char *prefix, frl_error *error) {
    size_t length = strlen(prefix);
    if (!strspn(prefix, LETTERS) || strspn(prefix, LETTERS "0123456789_") < length ||
        length >= FRL_MAX_C_PREFIX_BYTES)
        return frl_fail(error, FRL_BAD_INPUT,
                        "the prefix \"%.100s\" cannot start a C name; use up to %d letters, digits and "
                        "underscores, with a letter first",
                        prefix, FRL_MAX_C_PREFIX_BYTES - 1);
    return (prefix[length - 1] != '_' && !strstr(prefix, "__")) ||
           frl_fail(
               error, FRL_BAD_INPUT,
               "the prefix \"%s\" would give names with two underscores in a row, which C++ reserves; one "
               "is added after it",
               prefix);
}

void frl_c_code(frl_c_text text, const char *format, ...) {
    frl_buffer prefixed = {0};
    for (const char *at = format; *at;) {
        bool capitals = strncmp(at, "POLICY_", strlen("POLICY_")) == 0;
        if (!capitals && strncmp(at, "policy_", strlen("policy_")) != 0) {
            frl_buffer_append(&prefixed, at++, 1);
            continue;
        }
        for (const char *c = text.prefix; *c; c++)
            frl_buffer_printf(&prefixed, "%c", capitals && *c >= 'a' && *c <= 'z' ? *c - 'a' + 'A' : *c);
        at += strlen("policy");
    }
    char *code = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = prefixed.failed ? -1 : vasprintf(&code, prefixed.data, arguments);
    va_end(arguments);
    if (length >= 0) {
        frl_buffer_append(text.out, code, (size_t)length);
        free(code);
    }
    text.out->failed |= length < 0;
    frl_buffer_free(&prefixed);
}

// Hexadecimal would be plainer to prove exact, but C++ lacks it before 2017.
frl_number_text frl_c_float(float finite) {
    frl_number_text number = frl_number_format_float(finite);
    size_t length = strlen(number.text);
    snprintf(number.text + length, sizeof number.text - length, "%s",
             strpbrk(number.text, ".e") ? "f" : ".0f");
    return number;
}

void frl_c_string(frl_c_text text, const char *string) {
    frl_buffer_append(text.out, "\"", 1);
    for (const unsigned char *c = (const unsigned char *)string; *c; c++)
        if (strchr("\"\\?", *c))
            frl_buffer_printf(text.out, "\\%c", *c);
        else
            frl_buffer_printf(text.out, *c < ' ' || *c > '~' || *c == '*' ? "\\%03o" : "%c", *c);
    frl_buffer_append(text.out, "\"", 1);
}

void frl_c_row(frl_c_text text, const float *numbers, int count, size_t stride, bool in_braces) {
    size_t line_start = text.out->size;
    frl_buffer_printf(text.out, "    %s", in_braces ? "{" : "");
    for (int i = 0; i < count; i++) {
        frl_number_text number = frl_c_float(numbers[i * stride]);
        if (i && text.out->size - line_start + strlen(number.text) + strlen(", },") > LINE_COLUMNS) {
            line_start = text.out->size + strlen(",\n");
            frl_buffer_printf(text.out, ",\n    %s", in_braces ? " " : "");
        } else if (i) {
            frl_buffer_append(text.out, ", ", 2);
        }
        frl_buffer_append(text.out, number.text, strlen(number.text));
    }
    frl_buffer_printf(text.out, "%s,\n", in_braces ? "}" : "");
}
