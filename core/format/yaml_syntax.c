#include "core/format/yaml_syntax.h"

#include <string.h>

static frl_yaml at_line(frl_yaml start, size_t line_from_zero) {
    start.line += start.line > 0 ? (int)line_from_zero : 0;
    return start;
}

static frl_yaml at_offset(frl_yaml start, const char *text, size_t offset) {
    size_t line = 0;
    for (size_t i = 0; i < offset && text[i]; i++)
        line += text[i] == '\n';
    return at_line(start, line);
}

static const char *line_start(const char *text, size_t line_from_zero) {
    for (; line_from_zero > 0 && *text; text++)
        line_from_zero -= *text == '\n';
    return text;
}

// Whether the line is like `name: [a, b] * 2` or `name: - x`, which is a task file's arithmetic.
static bool needs_quotes(const char *line) {
    const char *end = line + strcspn(line, "#\n");
    const char *value = memmem(line, (size_t)(end - line), ": ", 2);
    if (!value)
        return false;
    value += 1 + strspn(value + 1, " ");
    int depth = 0;
    for (const char *at = value; *value == '[' && at < end; at++) {
        depth += (*at == '[') - (*at == ']');
        if (depth == 0)
            return strspn(at + 1 + strspn(at + 1, " "), "+-*/%<>=!.[") > 0;
    }
    return strncmp(value, "- ", 2) == 0;
}

void frl_yaml_explain_syntax(const yaml_parser_t *parser, const char *text, frl_yaml start,
                             frl_error *error) {
    if (parser->error == YAML_READER_ERROR) {
        frl_yaml place = at_offset(start, text, parser->problem_offset);
        frl_yaml_set_error(&place, error,
                           "found the control character U+%04X; this must be plain text, saved as UTF-8",
                           (unsigned)parser->problem_value);
        return;
    }
    frl_yaml place = at_line(start, parser->problem_mark.line);
    const char *line = line_start(text, parser->problem_mark.line);
    line += strspn(line, " ");
    if (strncmp(line, "```", 3) == 0) {
        frl_yaml_set_error(&place, error, "``` is Markdown, not YAML; remove the fence lines");
        return;
    }
    if (line[0] == '\t') {
        frl_yaml_set_error(&place, error, "this line is indented with a tab, among spaces; use spaces only");
        return;
    }

    if (needs_quotes(line)) {
        frl_yaml_set_error(
            &place, error,
            "invalid YAML: a value that starts with \"[\" or \"- \" is read as a list; put quotes "
            "around all of it");
        return;
    }

    // A quote, bracket or key that never ends is noticed lines after the mistake.
    if (parser->context && (parser->error == YAML_SCANNER_ERROR || strstr(parser->context, "a flow ")))
        place = at_line(start, parser->context_mark.line);
    frl_yaml_set_error(
        &place, error,
        "invalid YAML: %s%s%s; check quotes, brackets and indentation, and write `name: value` "
        "with a space after the colon",
        parser->problem, parser->context ? " " : "", parser->context ? parser->context : "");
}

// libyaml takes quadratic time over %TAG before it gives any event, and no job has a use for it.
bool frl_yaml_check_directives(const char *text, frl_yaml start, frl_error *error) {
    const char *directive = strstr(text, "%TAG");
    while (directive && directive != text && (unsigned char)directive[-1] >= ' ' &&
           (unsigned char)directive[-1] < 0x80)
        directive = strstr(directive + 1, "%TAG");
    if (!directive)
        return true;
    frl_yaml place = at_offset(start, text, (size_t)(directive - text));
    return frl_yaml_fail(&place, error, "%%TAG directives are not supported; remove this one");
}
