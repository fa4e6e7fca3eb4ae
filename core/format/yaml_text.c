#include "core/format/yaml_text.h"

#include "core/base/utf8.h"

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
    if ((first & 0xFC00) == 0xD800 && (second & 0xFC00) == 0xDC00) {
        *character = 0x10000 + ((first & 0x3FF) << 10) + (second & 0x3FF);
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

static char *next_line(char *line) {
    char *end = strchr(line, '\n');
    return end ? end + 1 : NULL;
}

static bool holds_content(const char *line) {
    char first = line[strspn(line, " \t")];
    return first != '\0' && first != '\n' && first != '#';
}

// Beside spaces, a tab's depth would be a guess, so those tabs stay for the parser to refuse.
static void replace_indenting_tabs(char *text) {
    bool spaces_indent = false;
    for (char *line = text; line; line = next_line(line))
        spaces_indent = spaces_indent || (holds_content(line) && line[strspn(line, "\t")] == ' ');
    for (char *line = text; line; line = next_line(line))
        if (!spaces_indent || !holds_content(line))
            memset(line, ' ', strspn(line, " \t"));
}

void frl_yaml_clean_text(const void *data, size_t size, frl_buffer *out) {
    size_t start = out->size;
    frl_buffer_extend(out, 0);
    transcode(data, size, out);
    if (!out->failed)
        replace_indenting_tabs(out->data + start);
}
