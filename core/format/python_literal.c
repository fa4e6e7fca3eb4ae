#include "core/format/python_literal.h"

#include "core/base/limits.h"

#include <string.h>

#define DIGITS "0123456789"
#define NAME_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

typedef struct {
    frl_arena *arena;
    const char *name;
    const frl_yaml *scalar;
    const char *at;
    int nodes;
    frl_error *error;
} parser;

// What stands before each value of a collection.
typedef enum { NO_KEYS, KEYWORDS, LITERAL_KEYS } key_form;

static bool is_one_of(char c, const char *characters) {
    return c != '\0' && strchr(characters, c);
}

static void skip_blanks(parser *p) {
    for (p->at += strspn(p->at, " \t\n"); *p->at == '#'; p->at += strspn(p->at, " \t\n"))
        p->at += strcspn(p->at, "\n");
}

static bool take(parser *p, char wanted) {
    skip_blanks(p);
    if (*p->at != wanted)
        return false;
    p->at++;
    return true;
}

static bool fail_expected(parser *p, const char *expected) {
    frl_yaml rest = {.kind = FRL_YAML_SCALAR, .text = p->at};
    return frl_yaml_fail(
        p->scalar, p->error,
        "%s: expected %s at %s; Python is read and never run, so write only numbers, strings, "
        "names, lists and dicts",
        p->name, expected, *p->at ? frl_yaml_describe(&rest).text : "the end");
}

static bool fail_limit(parser *p, int limit, const char *what) {
    return frl_yaml_fail(p->scalar, p->error, "%s has more than the limit of %d %s", p->name, limit, what);
}

static void *allocate(parser *p, size_t count, size_t item_bytes) {
    void *memory = frl_arena_alloc(p->arena, count, item_bytes);
    if (!memory)
        frl_error_set(p->error, FRL_NO_MEMORY, "out of memory while reading %s", p->scalar->source);
    return memory;
}

static frl_yaml *new_node(parser *p, frl_yaml_kind kind) {
    if (++p->nodes > FRL_MAX_YAML_NODES) {
        fail_limit(p, FRL_MAX_YAML_NODES, "values");
        return NULL;
    }
    frl_yaml *node = allocate(p, 1, sizeof *node);
    if (node)
        *node = (frl_yaml){.kind = kind, .text = "", .source = p->scalar->source, .line = p->scalar->line};
    return node;
}

static bool keep_word(parser *p, size_t length, frl_yaml *node) {
    char *text = allocate(p, length + 1, 1);
    if (!text)
        return false;
    node->text = memcpy(text, p->at, length);
    p->at += length;
    return true;
}

static bool read_number(parser *p, frl_yaml *node) {
    const char *start = p->at;
    size_t length = 1;
    while (is_one_of(start[length], NAME_START DIGITS ".") ||
           (is_one_of(start[length], "+-") && is_one_of(start[length - 1], "eE")))
        length++;
    double value = 0;
    if (!keep_word(p, length, node))
        return false;
    if (frl_yaml_number(node, &value))
        return true;
    p->at = start;
    return fail_expected(p, "a number");
}

static bool read_string(parser *p, frl_yaml *node) {
    static const char escapes[] = "\\'\"nt";
    static const char meanings[] = "\\'\"\n\t";
    char quote = *p->at++;
    const char *end = p->at;
    while (*end && *end != '\n' && *end != quote)
        end += *end == '\\' && end[1] ? 2 : 1;
    char *text = allocate(p, (size_t)(end - p->at) + 1, 1);
    if (!text)
        return false;
    node->text = text;
    node->quoted = true;
    for (; p->at < end; p->at++) {
        bool escaped = *p->at == '\\';
        if (escaped && !is_one_of(p->at[1], escapes))
            return fail_expected(p, "one of the escapes \\\\ \\' \\\" \\n \\t");
        *text++ = *(escaped ? meanings + (strchr(escapes, *++p->at) - escapes) : p->at);
    }
    if (*p->at != quote)
        return fail_expected(p, "the string's closing quote");
    p->at++;
    return true;
}

static bool append(parser *p, frl_yaml *node, frl_yaml_item item) {
    if (item.key && node->count == FRL_MAX_YAML_KEYS)
        return fail_limit(p, FRL_MAX_YAML_KEYS, "keys in one dict");
    if (item.key && frl_yaml_find(node, item.key->text))
        return frl_yaml_fail(p->scalar, p->error, "%s has %s twice; remove one", p->name,
                             frl_yaml_describe(item.key).text);
    bool full = (node->count & (node->count - 1)) == 0; // the room doubles at each power of two
    if (full) {
        frl_yaml_item *items = allocate(p, (size_t)FRL_MAX(2 * node->count, 1), sizeof *items);
        if (!items)
            return false;
        for (int i = 0; i < node->count; i++)
            items[i] = node->items[i];
        node->items = items;
    }
    node->items[node->count++] = item;
    return true;
}

static bool read_key(parser *p, key_form form, const frl_yaml **key) {
    frl_yaml *node = new_node(p, FRL_YAML_SCALAR);
    if (!node)
        return false;
    *key = node;
    if (!is_one_of(*p->at, form == KEYWORDS ? NAME_START : "'\""))
        return fail_expected(p, form == KEYWORDS ? "name=value" : "a key in quotes");
    if (!(form == KEYWORDS ? keep_word(p, strspn(p->at, NAME_START DIGITS), node) : read_string(p, node)))
        return false;
    if (strlen(node->text) >= FRL_MAX_NAME_BYTES)
        return fail_limit(p, FRL_MAX_NAME_BYTES - 1, "bytes in a key");
    return form == KEYWORDS ? take(p, '=') || fail_expected(p, "=") : take(p, ':') || fail_expected(p, ":");
}

static const frl_yaml *read_value(parser *p, int depth);

// NOLINTNEXTLINE(misc-no-recursion): FRL_MAX_YAML_DEPTH bounds it
static bool read_items(parser *p, frl_yaml *node, key_form form, char closer, int depth) {
    if (depth == FRL_MAX_YAML_DEPTH)
        return fail_limit(p, FRL_MAX_YAML_DEPTH, "levels of nesting");
    node->kind = form == NO_KEYS ? FRL_YAML_LIST : FRL_YAML_MAPPING;
    while (!take(p, closer)) {
        frl_yaml_item item = {0};
        if (form != NO_KEYS && !read_key(p, form, &item.key))
            return false;
        item.value = read_value(p, depth + 1);
        if (!item.value || !append(p, node, item))
            return false;
        if (take(p, ','))
            continue;
        if (!take(p, closer))
            return fail_expected(p, (char[]){',', ' ', 'o', 'r', ' ', closer, '\0'});
        if (form == NO_KEYS && closer == ')' && node->count == 1) // with no comma, (x) is x
            *node = *item.value;
        break;
    }
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): FRL_MAX_YAML_DEPTH bounds it
static bool read_name(parser *p, frl_yaml *node, int depth) {
    if (!keep_word(p, strspn(p->at, NAME_START DIGITS "."), node))
        return false;
    if (strcmp(node->text, "None") == 0) {
        node->kind = FRL_YAML_NULL;
        node->text = "";
    }
    if (node->kind == FRL_YAML_NULL || !take(p, '('))
        return true;
    if (strcmp(node->text, "dict") != 0)
        return frl_yaml_fail(p->scalar, p->error,
                             "%s calls %s; Python is read and never run, so write the result in its place",
                             p->name, frl_yaml_describe(node).text);
    node->text = "";
    return read_items(p, node, KEYWORDS, ')', depth);
}

// NOLINTNEXTLINE(misc-no-recursion): FRL_MAX_YAML_DEPTH bounds it
static const frl_yaml *read_value(parser *p, int depth) {
    frl_yaml *node = new_node(p, FRL_YAML_SCALAR);
    if (!node)
        return NULL;
    bool ok = false;
    if (take(p, '['))
        ok = read_items(p, node, NO_KEYS, ']', depth);
    else if (take(p, '('))
        ok = read_items(p, node, NO_KEYS, ')', depth);
    else if (take(p, '{'))
        ok = read_items(p, node, LITERAL_KEYS, '}', depth);
    else if (is_one_of(*p->at, "'\""))
        ok = read_string(p, node);
    else if (is_one_of(*p->at, DIGITS "+-."))
        ok = read_number(p, node);
    else if (is_one_of(*p->at, NAME_START))
        ok = read_name(p, node, depth);
    else
        ok = fail_expected(p, "a value");
    return ok ? node : NULL;
}

const frl_yaml *frl_python_literal_parse(frl_arena *arena, const char *name, const frl_yaml *scalar,
                                         frl_error *error) {
    parser p = {.arena = arena, .name = name, .scalar = scalar, .at = scalar->text, .error = error};
    const frl_yaml *value = read_value(&p, 0);
    skip_blanks(&p);
    return value && (!*p.at || fail_expected(&p, "nothing more")) ? value : NULL;
}
