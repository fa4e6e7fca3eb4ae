// Saying what is wrong with a task file, and where.
#include "core/base/utf8.h"
#include "core/env/task/compiler.h"
#include "core/format/yaml_text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MOST_LISTED = 24, MOST_STARTS_TRIED = 1024 };

// What YAML adds, drops or changes between a file and a scalar's value.
static const char *skip_layout(const char *text) {
    return text + strspn(text, " \t\n\"'\\");
}

// Where the character at `offset` of a scalar is in the file, if the scalar starts at `written`.
static const char *follow(const char *written, const char *scalar, size_t offset) {
    const char *found = NULL;
    for (const char *at = skip_layout(scalar); *at; at = skip_layout(at + 1)) {
        written = skip_layout(written);
        if (*written != *at)
            return NULL;
        if (!found || at <= scalar + offset)
            found = written;
        written++;
    }
    return found;
}

// YAML keeps only the line on which a scalar starts, and folds its line ends away. So its text is found again
// in the file.
static int line_in_scalar(const frl_task_compiler *c, const frl_yaml *scalar, size_t offset) {
    int line = scalar->line;
    frl_buffer file = {0};
    frl_yaml_clean_text(c->file->text, c->file->size, &file);
    const char *start = line > 0 && !file.failed ? file.data : NULL;
    for (int passed = 1; start && passed < line; passed++)
        start = (start = strchr(start, '\n')) ? start + 1 : NULL;

    const char *found = NULL;
    size_t length = start ? strcspn(start, "\n") : 0;
    for (size_t back = 0; start && !found && back <= FRL_MIN(length, MOST_STARTS_TRIED); back++)
        found = follow(start + length - back, scalar->text, offset);
    for (; found && start < found; start++)
        line += *start == '\n';
    frl_buffer_free(&file);
    return line;
}

static frl_yaml blamed_node(const frl_task_compiler *c) {
    const frl_expr_text *text = c->place.text;
    if (!text || text->pieces.size == 0)
        return *c->place.node;
    const frl_text_piece *pieces = (const frl_text_piece *)text->pieces.data;
    size_t last = text->pieces.size / sizeof *pieces - 1;
    while (last > 0 && pieces[last].start > c->place.offset)
        last--;
    frl_yaml node = *pieces[last].node;
    node.line = line_in_scalar(c, &node, c->place.offset - FRL_MIN(pieces[last].start, c->place.offset));
    return node;
}

void frl_compile_error(frl_task_compiler *c, const char *format, ...) {
    if (c->failed)
        return;
    c->failed = true;
    char message[sizeof c->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    frl_yaml node = blamed_node(c);
    const char *key = c->place.key;
    frl_yaml_set_error(&node, c->error, "%s%s%s", key ? key : "", key ? ": " : "", message);
}

void *frl_refuse_no_memory(frl_task_compiler *c) {
    if (!c->failed)
        frl_error_set(c->error, FRL_NO_MEMORY, "out of memory while compiling %s", c->file->name);
    c->failed = true;
    return NULL;
}

void frl_blame(frl_task_compiler *c, frl_yaml_item entry) {
    c->place = (frl_task_place){.node = entry.key, .key = entry.key->text};
}

const char *frl_task_origin(frl_task_compiler *c) {
    char text[FRL_MAX_PATH_BYTES];
    snprintf(text, sizeof text, "%s:%d: %s", c->place.node->source, c->place.node->line,
             c->place.key ? c->place.key : "action");
    frl_utf8_repair_in_place(text);
    char *kept = FRL_NEW(&c->task->arena, char, strlen(text) + 1);
    return kept ? memcpy(kept, text, strlen(text) + 1) : frl_refuse_no_memory(c);
}

void frl_offer_candidate(frl_candidates *candidates, const char *name) {
    frl_suggest(&candidates->nearest, name);
    size_t used = strlen(candidates->listed);
    size_t room = sizeof candidates->listed - used;
    if (candidates->count++ < MOST_LISTED && strlen(name) + sizeof ", , ..." <= room)
        snprintf(candidates->listed + used, room, "%s%s", used ? ", " : "", name);
    else if (used < 3 || strcmp(candidates->listed + used - 3, "...") != 0)
        snprintf(candidates->listed + used, room, ", ...");
}

void *frl_refuse_unknown(frl_task_compiler *c, const char *what, const frl_candidates *candidates) {
    frl_yaml_description typed =
        frl_yaml_describe(&(frl_yaml){.kind = FRL_YAML_SCALAR, .text = candidates->nearest.typed});
    if (candidates->nearest.best)
        return frl_refuse(c, "unknown %s %s; did you mean \"%s\"?", what, typed.text,
                          candidates->nearest.best);
    if (candidates->count == 0)
        return frl_refuse(c, "unknown %s %s; there are none", what, typed.text);
    return frl_refuse(c, "unknown %s %s; the choices are %s", what, typed.text, candidates->listed);
}

bool frl_check_mapping(frl_task_compiler *c, const frl_yaml *node, const char *const *keys) {
    if (node->kind != FRL_YAML_MAPPING && node->kind != FRL_YAML_NULL)
        return frl_reject(c, "expected `name: value` lines, not %s", frl_yaml_describe(node).text);
    for (int i = 0; keys && i < node->count; i++) {
        frl_candidates candidates = {.nearest.typed = node->items[i].key->text};
        const char *const *key = keys;
        for (; *key && strcmp(*key, candidates.nearest.typed) != 0; key++)
            frl_offer_candidate(&candidates, *key);
        if (!*key) {
            c->place.node = node->items[i].key;
            if (strchr(candidates.nearest.typed, ')') && node->items[i].value->kind == FRL_YAML_NULL)
                return frl_reject(c, "inside {...} YAML cuts an expression at a comma; put it in quotes");
            return frl_refuse_unknown(c, "key", &candidates);
        }
    }
    return true;
}

frl_yaml_item frl_task_entry(const frl_yaml *mapping, const char *key) {
    for (int i = 0; mapping && mapping->kind == FRL_YAML_MAPPING && i < mapping->count; i++)
        if (strcmp(mapping->items[i].key->text, key) == 0)
            return mapping->items[i];
    return (frl_yaml_item){0};
}

const frl_yaml *frl_task_section(frl_task_compiler *c, const char *key) {
    frl_yaml_item section = frl_task_entry(c->root, key);
    if (!section.key)
        return NULL;
    frl_blame(c, section);
    return frl_check_mapping(c, section.value, NULL) ? section.value : NULL;
}

frl_shape_text frl_describe_shape(const frl_expr *expr) {
    frl_shape_text shape = {"one number"};
    if (expr->rows > 1)
        snprintf(shape.text, sizeof shape.text, "a matrix of %d rows of %d", expr->rows, expr->cols);
    else if (expr->cols > 1)
        snprintf(shape.text, sizeof shape.text, "a vector of %d", expr->cols);
    return shape;
}
