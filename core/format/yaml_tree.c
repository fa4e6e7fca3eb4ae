#include "core/format/yaml_tree.h"

#include "core/base/limits.h"
#include "core/base/number.h"
#include "core/base/utf8.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

enum { SHOWN_BYTES = 80 };

const frl_yaml *frl_yaml_find(const frl_yaml *mapping, const char *key) {
    for (int i = 0; mapping->kind == FRL_YAML_MAPPING && i < mapping->count; i++)
        if (strcmp(mapping->items[i].key->text, key) == 0)
            return mapping->items[i].value;
    return NULL;
}

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

bool frl_yaml_number(const frl_yaml *node, double *value) {
    char bare[FRL_MAX_NAME_BYTES];
    size_t length = 0;
    for (const char *c = node->text; *c; c++) {
        if (length + 1 == sizeof bare)
            return false;
        bool separates_digits = *c == '_' && c > node->text && is_digit(c[-1]) && is_digit(c[1]);
        if (!separates_digits)
            bare[length++] = *c;
    }
    bare[length] = '\0';
    return frl_number_parse(bare, value) && isfinite(*value);
}

bool frl_yaml_bool(const frl_yaml *node, bool *value) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < FRL_COUNT(words); i++) {
        if (strcasecmp(node->text, words[i]) == 0) {
            *value = i % 2 == 1;
            return true;
        }
    }
    return false;
}

static frl_yaml_description describe_text(const char *text) {
    char shown[SHOWN_BYTES + 1] = "";
    char remark[64] = "";
    size_t size = strlen(text);
    size_t at = 0;
    while (at < size) {
        uint32_t character = 0;
        size_t length = frl_utf8_decode(text + at, size - at, &character);
        if (at + FRL_MAX(length, 1) > SHOWN_BYTES)
            break;
        bool control = character < ' ' || (character >= 0x7F && character < 0xA0);
        if (!remark[0] && length > 0 && (control || length > 1))
            snprintf(remark, sizeof remark, " (which holds the character U+%04X)", (unsigned)character);
        length = FRL_MAX(length, 1);
        if (control)
            memset(shown + at, '?', length);
        else
            memcpy(shown + at, text + at, length);
        at += length;
    }
    frl_yaml_description description;
    snprintf(description.text, sizeof description.text, "\"%s%s\"%s", shown, at < size ? "..." : "", remark);
    return description;
}

frl_yaml_description frl_yaml_describe(const frl_yaml *node) {
    frl_yaml_description description = {"nothing"};
    if (node->kind == FRL_YAML_SCALAR)
        description = describe_text(node->text);
    else if (node->kind == FRL_YAML_LIST)
        snprintf(description.text, sizeof description.text, "a list of %d", node->count);
    else if (node->kind == FRL_YAML_MAPPING)
        snprintf(description.text, sizeof description.text, "a mapping");
    return description;
}

void frl_yaml_set_error(const frl_yaml *node, frl_error *error, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    error->code = FRL_BAD_INPUT;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    if (node->line > 0)
        frl_error_prefix(error, "%s:%d", node->source, node->line);
    else
        frl_error_prefix(error, "%s", node->source);
    frl_utf8_repair_in_place(error->message);
}
