// Builds the tree from libyaml's events. Its own loader has no limits on nesting or aliases, and no merges.
#include "core/base/limits.h"
#include "core/format/yaml_syntax.h"
#include "core/format/yaml_text.h"
#include "core/format/yaml_tree.h"

#include <string.h>
#include <yaml.h>

#define MERGE_KEY "<<"
#define STANDARD_TAG_PREFIX "tag:yaml.org,2002:"

typedef struct {
    const char *name;
    const frl_yaml *node;
    int nodes; // what an alias of it expands to
} anchor;

// A list or mapping whose end has not come yet.
typedef struct {
    frl_yaml *node;
    int capacity;
    const frl_yaml *key; // waiting for its value
    const frl_yaml *merged;
    const char *anchor_name;
    int nodes_before;
} open_collection;

typedef struct {
    frl_arena *arena;
    const char *source;
    bool numbered, allows_repeats;
    const char *text;
    frl_yaml here; // the present event's place, for messages
    frl_error *error;

    open_collection open[FRL_MAX_YAML_DEPTH];
    int depth;
    anchor anchors[FRL_MAX_YAML_ANCHORS];
    int anchor_count;
    int nodes;
    const frl_yaml *root;
    bool met_bad_escape;
} loader;

#define fail_here(l, ...) frl_yaml_fail(&(l)->here, (l)->error, __VA_ARGS__)

static bool fail_no_memory(const char *source, frl_error *error) {
    return frl_fail(error, FRL_NO_MEMORY, "out of memory while reading %s", source);
}

static void move_to_line(loader *l, size_t line_from_zero) {
    l->here = (frl_yaml){.text = "", .source = l->source, .line = l->numbered ? (int)line_from_zero + 1 : 0};
}

static const char *keep_text(loader *l, const void *text, size_t size) {
    char *copy = FRL_NEW(l->arena, char, size + 1);
    return copy ? memcpy(copy, text, size) : "";
}

static const char *keep_anchor_name(loader *l, const yaml_char_t *name) {
    return name ? keep_text(l, name, strlen((const char *)name)) : NULL;
}

static bool count_nodes(loader *l, int nodes) {
    l->nodes += nodes;
    return l->nodes <= FRL_MAX_YAML_NODES ||
           fail_here(l, "more than the limit of %d values, with aliases expanded", FRL_MAX_YAML_NODES);
}

// A standard tag changes nothing, since a value is read by the type that its reader wants.
static bool check_tag(loader *l, const char *tag) {
    static const char *const harmless[] = {"str",  "int", "float", "bool",
                                           "null", "seq", "map",   "python/tuple"};
    if (!tag || strcmp(tag, "!") == 0)
        return true;
    bool standard = strncmp(tag, STANDARD_TAG_PREFIX, strlen(STANDARD_TAG_PREFIX)) == 0;
    const char *name = standard ? tag + strlen(STANDARD_TAG_PREFIX) : tag;
    for (size_t i = 0; standard && i < FRL_COUNT(harmless); i++)
        if (strcmp(name, harmless[i]) == 0)
            return true;
    frl_yaml shown = {.kind = FRL_YAML_SCALAR, .text = name};
    return fail_here(l, "the tag %s is not supported; write a plain value", frl_yaml_describe(&shown).text);
}

static frl_yaml *new_node(loader *l, frl_yaml_kind kind, const yaml_char_t *tag) {
    if (!check_tag(l, (const char *)tag) || !count_nodes(l, 1))
        return NULL;
    frl_yaml *node = FRL_NEW(l->arena, frl_yaml, 1);
    if (!node) {
        fail_no_memory(l->source, l->error);
        return NULL;
    }
    *node = l->here;
    node->kind = kind;
    return node;
}

static bool append_item(loader *l, open_collection *into, frl_yaml_item item) {
    frl_yaml *node = into->node;
    if (item.key && node->count == FRL_MAX_YAML_KEYS)
        return fail_here(l, "a mapping has more than the limit of %d keys", FRL_MAX_YAML_KEYS);
    if (node->count == into->capacity) {
        into->capacity = 2 * into->capacity + 4;
        frl_yaml_item *items = FRL_NEW(l->arena, frl_yaml_item, into->capacity);
        if (!items)
            return fail_no_memory(l->source, l->error);
        for (int i = 0; i < node->count; i++)
            items[i] = node->items[i];
        node->items = items;
    }
    node->items[node->count++] = item;
    return true;
}

static bool take_key(loader *l, open_collection *into, const frl_yaml *key) {
    if (key->kind != FRL_YAML_SCALAR || strlen(key->text) >= FRL_MAX_NAME_BYTES)
        return frl_yaml_fail(key, l->error, "a key must be a short name, not %s",
                             frl_yaml_describe(key).text);
    if (into->merged && !key->quoted && strcmp(key->text, MERGE_KEY) == 0)
        return fail_here(l, "<< is given twice; merge several mappings with <<: [*first, *second]");
    for (int i = 0; !l->allows_repeats && i < into->node->count; i++) {
        const frl_yaml *earlier = into->node->items[i].key;
        if (strcmp(earlier->text, key->text) == 0)
            return fail_here(l, "%s is given twice, first on line %d; remove one",
                             frl_yaml_describe(key).text, FRL_MAX(earlier->line, 1));
    }
    into->key = key;
    return true;
}

// Hangs a finished node in the tree.
static bool attach(loader *l, const frl_yaml *node) {
    if (l->depth == 0) {
        if (l->root && l->root->kind != FRL_YAML_NULL)
            return node->kind == FRL_YAML_NULL ||
                   frl_yaml_fail(node, l->error, "a second YAML document starts here; keep one to a file");
        l->root = node;
        return true;
    }
    open_collection *parent = &l->open[l->depth - 1];
    const frl_yaml *key = parent->key;
    if (parent->node->kind == FRL_YAML_MAPPING && !key)
        return take_key(l, parent, node);
    parent->key = NULL;
    if (key && !key->quoted && strcmp(key->text, MERGE_KEY) == 0) {
        parent->merged = node;
        return true;
    }
    for (int i = 0; key && l->allows_repeats && i < parent->node->count; i++) {
        if (strcmp(parent->node->items[i].key->text, key->text) == 0) {
            parent->node->items[i] = (frl_yaml_item){key, node};
            return true;
        }
    }
    return append_item(l, parent, (frl_yaml_item){key, node});
}

static bool finish_node(loader *l, const frl_yaml *node, const char *anchor_name, int nodes) {
    if (anchor_name && l->anchor_count == FRL_MAX_YAML_ANCHORS)
        return fail_here(l, "more than the limit of %d anchors", FRL_MAX_YAML_ANCHORS);
    if (anchor_name)
        l->anchors[l->anchor_count++] = (anchor){anchor_name, node, nodes};
    return attach(l, node);
}

// An anchor is known only once its node has ended, so no node can hold itself.
static bool on_alias(loader *l, const char *name) {
    for (int i = l->anchor_count - 1; i >= 0; i--)
        if (strcmp(l->anchors[i].name, name) == 0)
            return count_nodes(l, l->anchors[i].nodes) && attach(l, l->anchors[i].node);
    return fail_here(l, "the alias *%.80s needs a finished &%.80s above it", name, name);
}

// U+2018 to U+201F, which word processors put in place of ' and ".
static bool is_curly_quote(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    return bytes[0] == 0xE2 && bytes[1] == 0x80 && bytes[2] >= 0x98 && bytes[2] <= 0x9F;
}

static bool means_null(const char *text) {
    static const char *const words[] = {"", "~", "null", "Null", "NULL"};
    for (size_t i = 0; i < FRL_COUNT(words); i++)
        if (strcmp(text, words[i]) == 0)
            return true;
    return false;
}

static bool on_scalar(loader *l, const yaml_event_t *event) {
    const size_t quote_bytes = 3;
    const char *text = (const char *)event->data.scalar.value;
    size_t size = event->data.scalar.length;
    if (strlen(text) != size)
        return fail_here(l, "a value holds a zero byte; remove it");
    if (strstr(text, "\xEF\xBF\xBD"))
        return fail_here(l, "this text is not UTF-8; save it as UTF-8");

    bool plain = event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    frl_yaml *node =
        new_node(l, plain && means_null(text) ? FRL_YAML_NULL : FRL_YAML_SCALAR, event->data.scalar.tag);
    if (!node)
        return false;
    bool curly =
        plain && size >= 2 * quote_bytes && is_curly_quote(text) && is_curly_quote(text + size - quote_bytes);
    const char *tag = event->data.scalar.tag ? (const char *)event->data.scalar.tag : "";
    node->real = strcmp(tag, YAML_FLOAT_TAG) == 0;
    node->quoted = tag[0] ? strcmp(tag, YAML_STR_TAG) == 0 || strcmp(tag, "!") == 0 : !plain || curly;
    if (curly)
        node->text = keep_text(l, text + quote_bytes, size - 2 * quote_bytes);
    else if (node->kind == FRL_YAML_SCALAR)
        node->text = keep_text(l, text, size);
    return finish_node(l, node, keep_anchor_name(l, event->data.scalar.anchor), 1);
}

static bool on_start(loader *l, frl_yaml_kind kind, const yaml_char_t *anchor_name, const yaml_char_t *tag) {
    if (l->depth == FRL_MAX_YAML_DEPTH)
        return fail_here(l, "nested deeper than the limit of %d levels", FRL_MAX_YAML_DEPTH);
    open_collection *opened = &l->open[l->depth++];
    *opened = (open_collection){.anchor_name = keep_anchor_name(l, anchor_name), .nodes_before = l->nodes};
    opened->node = new_node(l, kind, tag);
    return opened->node != NULL;
}

// A merge is shallow. The mapping's own keys win, and then those of the earlier source.
static bool merge(loader *l, open_collection *into) {
    bool several = into->merged->kind == FRL_YAML_LIST;
    for (int i = 0; i < (several ? into->merged->count : 1); i++) {
        const frl_yaml *from = several ? into->merged->items[i].value : into->merged;
        if (from->kind != FRL_YAML_MAPPING)
            return frl_yaml_fail(from, l->error, "<< merges mappings, not %s", frl_yaml_describe(from).text);
        for (int j = 0; j < from->count; j++)
            if (!frl_yaml_find(into->node, from->items[j].key->text) && !append_item(l, into, from->items[j]))
                return false;
    }
    return true;
}

static bool on_end(loader *l) {
    open_collection *closed = &l->open[--l->depth];
    return (!closed->merged || merge(l, closed)) &&
           finish_node(l, closed->node, closed->anchor_name, l->nodes - closed->nodes_before);
}

static bool on_event(loader *l, const yaml_event_t *event) {
    move_to_line(l, event->start_mark.line);
    switch (event->type) {
    case YAML_SCALAR_EVENT: return on_scalar(l, event);
    case YAML_ALIAS_EVENT: return on_alias(l, (const char *)event->data.alias.anchor);
    case YAML_SEQUENCE_START_EVENT:
        return on_start(l, FRL_YAML_LIST, event->data.sequence_start.anchor, event->data.sequence_start.tag);
    case YAML_MAPPING_START_EVENT:
        return on_start(l, FRL_YAML_MAPPING, event->data.mapping_start.anchor, event->data.mapping_start.tag);
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT: return on_end(l);
    case YAML_STREAM_END_EVENT: return l->root || (l->root = new_node(l, FRL_YAML_NULL, NULL));
    default: return true;
    }
}

static bool fail_syntax(loader *l, const yaml_parser_t *parser) {
    if (parser->error == YAML_MEMORY_ERROR)
        return fail_no_memory(l->source, l->error);
    l->met_bad_escape = strstr(parser->problem, "invalid Unicode character escape") != NULL;
    move_to_line(l, 0);
    frl_yaml_explain_syntax(parser, l->text, l->here, l->error);
    return false;
}

static bool read_events(loader *l, size_t size) {
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        return fail_no_memory(l->source, l->error);
    yaml_parser_set_input_string(&parser, (const unsigned char *)l->text, size);
    bool ok = true;
    for (bool ended = false; ok && !ended;) {
        yaml_event_t event;
        ok = yaml_parser_parse(&parser, &event) ? on_event(l, &event) : fail_syntax(l, &parser);
        ended = event.type == YAML_STREAM_END_EVENT;
        yaml_event_delete(&event);
    }
    yaml_parser_delete(&parser);
    return ok && (!l->arena->failed || fail_no_memory(l->source, l->error));
}

static const frl_yaml *load(loader *l, const void *text, size_t size) {
    if (size > FRL_MAX_JOB_FILE_BYTES) {
        frl_error_set(l->error, FRL_BAD_INPUT, "%s is larger than the limit of %d bytes", l->source,
                      FRL_MAX_JOB_FILE_BYTES);
        return NULL;
    }
    frl_buffer clean = {0};
    frl_yaml_clean_text(text, size, &clean);
    l->text = clean.data;
    move_to_line(l, 0);
    bool ok = clean.failed
                  ? fail_no_memory(l->source, l->error)
                  : frl_yaml_check_directives(l->text, l->here, l->error) && read_events(l, clean.size);
    // Only now, since outside double quotes the same letters are no escape.
    if (!ok && l->met_bad_escape && frl_yaml_join_surrogates(&clean)) {
        l->depth = l->anchor_count = l->nodes = 0;
        l->root = NULL;
        ok = read_events(l, clean.size);
    }
    frl_buffer_free(&clean);
    return ok ? l->root : NULL;
}

const frl_yaml *frl_yaml_load(frl_arena *arena, const char *source, const void *text, size_t size,
                              frl_error *error) {
    loader l = {.arena = arena, .source = source, .numbered = true, .error = error};
    return load(&l, text, size);
}

const frl_yaml *frl_yaml_load_allowing_repeats(frl_arena *arena, const char *source, const void *text,
                                               size_t size, frl_error *error) {
    loader l = {.arena = arena, .source = source, .numbered = true, .allows_repeats = true, .error = error};
    return load(&l, text, size);
}

// A number or a name that YAML can read only as itself.
static bool is_plain_word(const char *text) {
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_.-");
    return !text[length] && length < FRL_MAX_NAME_BYTES && !strchr(".-", text[0]) && !means_null(text);
}

static const frl_yaml *load_plain_word(frl_arena *arena, const char *source, const char *text,
                                       frl_error *error) {
    size_t size = strlen(text) + 1;
    frl_yaml *node = frl_arena_alloc(arena, 1, sizeof *node + size);
    if (!node) {
        fail_no_memory(source, error);
        return NULL;
    }
    *node = (frl_yaml){.kind = FRL_YAML_SCALAR, .text = memcpy(node + 1, text, size), .source = source};
    return node;
}

const frl_yaml *frl_yaml_load_value(frl_arena *arena, const char *source, const char *text,
                                    frl_error *error) {
    // Each job reads a hundred defaults, and to start a parser for each would be most of its time.
    if (is_plain_word(text))
        return load_plain_word(arena, source, text, error);
    loader l = {.arena = arena, .source = source, .error = error};
    return load(&l, text, strlen(text));
}
