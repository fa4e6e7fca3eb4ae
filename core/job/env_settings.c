#include "core/job/env_settings.h"

#include "core/format/bundle.h"
#include "core/format/yaml_json.h"
#include "core/job/setting_types.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>

// Ids.

const char *frl_env_path(const char *id) {
    frl_env_kind kind = frl_env_kind_of(id);
    return kind == FRL_ENV_TASK ? id : kind == FRL_ENV_PLUGIN ? id + strlen("plugin:") : NULL;
}

// A name that is too long loses its start, since its end tells its kind.
frl_env_name frl_env_name_of(const char *id) {
    frl_env_name name;
    const char *path = frl_env_path(id);
    int prefix = path ? (int)(path - id) : 0;
    const char *file = path && strrchr(path, '/') ? strrchr(path, '/') + 1 : id + prefix;
    while (path && *file && (prefix + strlen(file) >= sizeof name.text || (*file & 0xC0) == 0x80))
        file++;
    bool misleads = path == id && frl_env_kind_of(file) != FRL_ENV_TASK; // as a file called gym:x.yaml would
    snprintf(name.text, sizeof name.text, "%s%.*s%s", misleads ? "./" : "", prefix, id, file);
    return name;
}

static bool parse_env(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                      frl_error *error) {
    const char *path = frl_env_path(node->text);
    if (path && !*path)
        return frl_setting_refuse(row, node, "name the library, as in plugin:libsim.so", error);
    if (!path && strlen(node->text) >= FRL_MAX_NAME_BYTES)
        return frl_setting_refuse(row, node, NULL, error);
    return frl_type_text.parse(row, node, settings, error);
}

static json_t *env_to_json(const frl_setting *row, const frl_settings *settings) {
    return frl_type_text.to_json(row, settings);
}

bool frl_task_version_of(const frl_buffer *bundle, char version[FRL_TASK_VERSION_BYTES], frl_error *error) {
    frl_bundle *opened = frl_bundle_open(bundle->data, bundle->size, error);
    if (!opened)
        return false;
    snprintf(version, FRL_TASK_VERSION_BYTES, "xxh3-%016" PRIx64, frl_bundle_hash(opened));
    frl_bundle_close(opened);
    return true;
}

bool frl_settings_confine(frl_settings *settings, frl_error *error) {
    if (!frl_env_names_code(settings->env))
        return true;
    const char *local = settings->python[0]        ? "python"
                        : settings->python_path[0] ? "python_path"
                        : settings->working_dir[0] ? "working_dir"
                        : settings->actors > 0     ? "actors"
                                                   : NULL;
    const char *rule = "a job that comes over TCP runs no code on the daemon's machine";
    if (frl_algorithm_find(settings->algo)->offline)
        return frl_fail(error, FRL_BAD_INPUT,
                        "%s, and %s has no remote actors to run %s; submit it on that machine", rule,
                        settings->algo, settings->env);
    if (local || settings->remote_actors == 0)
        return frl_fail(error, FRL_BAD_INPUT,
                        "%s; leave out `%s`, and start its actors yourself with `fastrl-actor --env %s`",
                        rule, local ? local : "remote_actors", settings->env);
    settings->actors = 0;
    return true;
}

// Keyword arguments.

// Takes the mapping. Unused bytes are zero, because settings are compared as bytes.
static bool keep_kwargs(json_t *mapping, const frl_yaml *place, char kwargs[FRL_MAX_ENV_KWARGS_BYTES],
                        frl_error *error) {
    memset(kwargs, 0, FRL_MAX_ENV_KWARGS_BYTES);
    size_t room = FRL_MAX_ENV_KWARGS_BYTES - 1;
    size_t size = json_object_size(mapping) > 0 ? json_dumpb(mapping, kwargs, room, JSON_COMPACT) : 0;
    json_decref(mapping);
    return size <= room || frl_yaml_fail(place, error,
                                         "env_kwargs take %zu bytes as JSON, and the limit is %zu; put large "
                                         "data in a file, and pass its path",
                                         size, room);
}

static bool read_kwargs(const frl_yaml *node, char kwargs[FRL_MAX_ENV_KWARGS_BYTES], frl_error *error) {
    if (node->kind != FRL_YAML_MAPPING && node->kind != FRL_YAML_NULL && strcmp(node->text, "None") != 0)
        return frl_yaml_fail(node, error, "env_kwargs must be a mapping such as {size: 4}, or null, not %s",
                             frl_yaml_describe(node).text);
    for (int i = 0; i < node->count; i++) {
        const frl_yaml *key = node->items[i].key;
        if (node->items[i].value->kind == FRL_YAML_NULL && !key->quoted && strpbrk(key->text, ":="))
            return frl_yaml_fail(key, error,
                                 "%s has no value; write `name: value`, with a space after the colon",
                                 frl_yaml_describe(key).text);
    }
    json_t *mapping = frl_yaml_to_json(node, error);
    return mapping && keep_kwargs(mapping, node, kwargs, error);
}

static json_t *load_kwargs(const char *kwargs) {
    return kwargs[0] ? json_loads(kwargs, 0, NULL) : json_object();
}

// The mapping that holds the last name of a dotted path, which is left in `name`. NULL if a value is in the
// way.
static json_t *find_holder(json_t *mapping, char **name) {
    for (char *dot; json_is_object(mapping) && (dot = strchr(*name, '.')); *name = dot + 1) {
        *dot = '\0';
        json_t *inner = json_object_get(mapping, *name);
        if (!inner || json_is_null(inner))
            json_object_set_new(mapping, *name, json_object());
        mapping = json_object_get(mapping, *name);
    }
    return json_is_object(mapping) ? mapping : NULL;
}

bool frl_env_kwargs_set_one(char kwargs[FRL_MAX_ENV_KWARGS_BYTES], frl_yaml_item item, frl_error *error) {
    char path[FRL_MAX_NAME_BYTES];
    snprintf(path, sizeof path, "%s", item.key->text + strlen(FRL_KWARG_PREFIX));
    if (!path[0] || path[strlen(path) - 1] == '.' || strstr(item.key->text, ".."))
        return frl_yaml_fail(item.key, error, "%s lacks a name; write one such as env_kwargs.size",
                             frl_yaml_describe(item.key).text);
    json_t *value = frl_yaml_to_json(item.value, error);
    if (!value)
        return false;
    char *name = path;
    json_t *mapping = load_kwargs(kwargs);
    json_t *holder = find_holder(mapping, &name);
    if (json_object_set_new(holder, name, value) == 0)
        return keep_kwargs(mapping, item.key, kwargs, error);
    json_decref(mapping);
    return frl_yaml_fail(item.key, error, "%s leads into a value that is no mapping; set that value whole",
                         frl_yaml_describe(item.key).text);
}

bool frl_env_kwargs_parse(const char *flag, const char *text, char kwargs[FRL_MAX_ENV_KWARGS_BYTES],
                          frl_error *error) {
    frl_arena arena = {0};
    const frl_yaml *node = frl_yaml_load_value(&arena, flag, text, error);
    bool parsed = node && read_kwargs(node, kwargs, error);
    frl_arena_free(&arena);
    return parsed;
}

bool frl_env_kwargs_equal(const char *first, const char *second) {
    json_t *one = load_kwargs(first);
    json_t *other = load_kwargs(second);
    bool equal = json_equal(one, other);
    json_decref(one);
    json_decref(other);
    return equal;
}

static bool parse_kwargs(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                         frl_error *error) {
    return read_kwargs(node, FRL_SETTING_FIELD(char, row, settings), error);
}

static json_t *kwargs_to_json(const frl_setting *row, const frl_settings *settings) {
    return load_kwargs(FRL_SETTING_FIELD(const char, row, settings));
}

// Lists of paths.

static bool parse_path_list(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                            frl_error *error) {
    if (node->kind != FRL_YAML_LIST)
        return frl_type_path.parse(row, node, settings, error);
    frl_buffer joined = {0};
    bool ok = true;
    for (int i = 0; ok && i < node->count; i++) {
        const frl_yaml *path = node->items[i].value;
        ok = (path->text[0] && !strchr(path->text, ':')) ||
             frl_setting_refuse(row, path, "each folder needs a name, with no colon in it", error);
        frl_buffer_printf(&joined, "%s%s", i > 0 ? ":" : "", path->text);
    }
    frl_yaml whole = {.kind = node->count > 0 ? FRL_YAML_SCALAR : FRL_YAML_NULL,
                      .text = joined.failed || !joined.data ? "" : joined.data,
                      .source = node->source,
                      .line = node->line};
    ok = ok && frl_type_path.parse(row, &whole, settings, error);
    frl_buffer_free(&joined);
    return ok;
}

static json_t *path_list_to_json(const frl_setting *row, const frl_settings *settings) {
    json_t *paths = json_array();
    for (const char *path = FRL_SETTING_FIELD(const char, row, settings); *path; path += *path == ':') {
        size_t length = strcspn(path, ":");
        if (length > 0)
            json_array_append_new(paths, json_stringn(path, length));
        path += length;
    }
    return paths;
}

_Static_assert(FRL_MAX_NAME_BYTES == 256, "frl_type_env states this limit");

const frl_setting_type frl_type_env = {parse_env, env_to_json,
                                       "a line of UTF-8 text up to 255 bytes, or longer for a path", false};
const frl_setting_type frl_type_kwargs = {parse_kwargs, kwargs_to_json, "a mapping, or null", false};
const frl_setting_type frl_type_path_list = {parse_path_list, path_list_to_json,
                                             "a list of paths in UTF-8, or null", false};
