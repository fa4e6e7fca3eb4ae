#include "core/format/yaml_text.h"

#include "core/base/utf8.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef enum { UTF8, UTF16_LITTLE, UTF16_BIG } encoding;

// Without a byte-order mark, UTF-16 shows in the zero half of its first character.
static encoding detect_encoding(const unsigned char *bytes, size_t size) {
    if (size < 2)
        return UTF8;
    if ((bytes[0] == 0xFF && bytes[1] == 0xFE) || (bytes[0] != 0 && bytes[1] == 0))
        return UTF16_LITTLE;
    if ((bytes[0] == 0xFE && bytes[1] == 0xFF) || (bytes[0] == 0 && bytes[1] != 0))
        return UTF16_BIG;
    return UTF8;
}

static uint32_t utf16_unit(const unsigned char *bytes, encoding form) {
    return form == UTF16_BIG ? bytes[0] * 256U + bytes[1] : bytes[1] * 256U + bytes[0];
}

static bool is_surrogate_pair(uint32_t first, uint32_t second) {
    return (first & 0xFC00) == 0xD800 && (second & 0xFC00) == 0xDC00;
}

static uint32_t join_pair(uint32_t first, uint32_t second) {
    return 0x10000 + ((first & 0x3FF) << 10) + (second & 0x3FF);
}

// Returns the bytes used, at least 1. Leaves `character` alone if they are not one.
static size_t decode(const unsigned char *bytes, size_t size, encoding form, uint32_t *character) {
    if (form == UTF8) {
        size_t length = frl_utf8_decode((const char *)bytes, size, character);
        return FRL_MAX(length, 1);
    }
    if (size < 2)
        return 1;
    uint32_t first = utf16_unit(bytes, form);
    uint32_t second = size >= 4 ? utf16_unit(bytes + 2, form) : 0;
    if (is_surrogate_pair(first, second)) {
        *character = join_pair(first, second);
        return 4;
    }
    if ((first & 0xF800) != 0xD800)
        *character = first;
    return 2;
}

static bool is_invisible(uint32_t c) {
    return c == 0xFEFF || c == 0x200B || c == 0x2060;
}

static bool is_unusual_space(uint32_t c) {
    return c == 0xA0 || (c >= 0x2000 && c <= 0x200A) || c == 0x202F || c == 0x3000;
}

static void transcode(const unsigned char *bytes, size_t size, frl_buffer *out) {
    encoding form = detect_encoding(bytes, size);
    uint32_t previous = 0;
    for (size_t at = 0; at < size;) {
        uint32_t character = FRL_REPLACEMENT_CHARACTER;
        at += decode(bytes + at, size - at, form, &character);
        if (character == '\r')
            frl_utf8_encode('\n', out);
        else if (!is_invisible(character) && !(character == '\n' && previous == '\r'))
            frl_utf8_encode(is_unusual_space(character) ? ' ' : character, out);
        previous = character;
    }
}

static const char *next_line(const char *line) {
    const char *end = strchr(line, '\n');
    return end ? end + 1 : NULL;
}

static size_t indent_of(const char *line) {
    return strspn(line, " \t");
}

static bool is_slash_comment(const char *line) {
    return strncmp(line + indent_of(line), "//", 2) == 0;
}

static bool holds_content(const char *line) {
    char first = line[indent_of(line)];
    return first != '\0' && first != '\n' && first != '#';
}

static bool opens_as_json(const char *text) {
    const char *line = text;
    while (line && (!holds_content(line) || is_slash_comment(line)))
        line = next_line(line);
    return line && line[indent_of(line)] == '{';
}

// Then which of two lines lies deeper does not hang on the width of a tab.
static bool each_indent_extends_or_shortens_the_last(const char *text) {
    const char *last = "";
    size_t last_indent = 0;
    for (const char *line = text; line; line = next_line(line)) {
        if (!holds_content(line))
            continue;
        size_t indent = indent_of(line);
        if (memcmp(line, last, FRL_MIN(indent, last_indent)) != 0)
            return false;
        last = line;
        last_indent = indent;
    }
    return true;
}

// A tab becomes two spaces, the width of a list's "- ". Where its depth would be a guess, it stays for the
// parser to refuse.
static void rewrite_lines(const frl_buffer *text, frl_buffer *out) {
    bool json = opens_as_json(text->data);
    bool tabs_are_clear = json || each_indent_extends_or_shortens_the_last(text->data);
    for (const char *line = text->data, *next = NULL; line; line = next) {
        next = next_line(line);
        const char *end = next ? next : text->data + text->size;
        bool has_content = holds_content(line);
        if (json && is_slash_comment(line)) {
            frl_buffer_append(out, "#", 1);
        } else {
            for (; (*line == '\t' && (tabs_are_clear || !has_content)) || (*line == ' ' && !has_content);
                 line++)
                frl_buffer_append(out, "  ", *line == '\t' ? 2 : 1);
        }
        frl_buffer_append(out, line, (size_t)(end - line));
    }
}

void frl_yaml_clean_text(const void *data, size_t size, frl_buffer *out) {
    frl_buffer text = {0};
    frl_buffer_extend(&text, 0);
    frl_buffer_extend(out, 0);
    transcode(data, size, &text);
    if (text.failed)
        out->failed = true;
    else
        rewrite_lines(&text, out);
    frl_buffer_free(&text);
}

// The UTF-16 unit of an escape such as \ud83d, or 0.
static uint32_t escaped_unit(const char *text) {
    char digits[5] = "";
    if (text[0] != '\\' || text[1] != 'u')
        return 0;
    strncpy(digits, text + 2, 4);
    return strspn(digits, "0123456789abcdefABCDEF") == 4 ? (uint32_t)strtoul(digits, NULL, 16) : 0;
}

bool frl_yaml_join_surrogates(frl_buffer *text) {
    const size_t escape_bytes = strlen("\\ud83d");
    size_t size = 0;
    for (size_t at = 0; at < text->size;) {
        uint32_t first = escaped_unit(text->data + at);
        uint32_t second = first ? escaped_unit(text->data + at + escape_bytes) : 0;
        if (is_surrogate_pair(first, second)) {
            size += (size_t)snprintf(text->data + size, 2 * escape_bytes, "\\U%08X",
                                     (unsigned)join_pair(first, second));
            at += 2 * escape_bytes;
            continue;
        }
        if (text->data[at] == '\\' && text->data[at + 1] == '\\')
            text->data[size++] = text->data[at++];
        text->data[size++] = text->data[at++];
    }
    bool changed = size < text->size;
    text->data[text->size = size] = '\0';
    return changed;
}
