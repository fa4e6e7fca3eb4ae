// The resolved job, as JSON and as YAML.
#include "core/job/settings_output.h"

#include "core/base/number.h"
#include "core/base/utf8.h"
#include "core/format/yaml_json.h"
#include "core/job/env_settings.h"
#include "core/job/job_file.h"
#include "core/job/settings_table.h"

#include <jansson.h>
#include <math.h>
#include <string.h>
#include <strings.h>
#include <yaml.h>

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

json_t *frl_settings_to_json(const frl_settings *settings) {
    const frl_algorithm *algorithm = frl_algorithm_find(settings->algo);
    json_t *job = json_object();
    const frl_setting *whole = NULL; // the last row that has parts
    const frl_setting *row = NULL;
    for (int i = 0; job && (row = frl_setting_at(i)); i++) {
        if (!frl_setting_default_for(row, algorithm) || frl_setting_unmet_need(row, settings))
            continue;
        const char *part = whole ? frl_setting_part_name(row, whole) : NULL;
        int status = 0;
        if (row->type->has_parts) {
            whole = row;
            status = json_object_set_new(
                job, row->name, row->type->to_json ? row->type->to_json(row, settings) : json_object());
        } else if (row->type->to_json) {
            status = json_object_set_new(part ? json_object_get(job, whole->name) : job,
                                         part ? part : row->name, row->type->to_json(row, settings));
        }
        if (status != 0) {
            json_decref(job);
            return NULL;
        }
    }
    return job;
}

// Whether every YAML reader takes the text, unquoted, for this same string.
static bool can_stand_plain(const char *text) {
    static const char *const typed_words[] = {"null", "true", "false", "yes", "no", "on", "off", "y", "n"};
    for (size_t i = 0; i < FRL_COUNT(typed_words); i++)
        if (strcasecmp(text, typed_words[i]) == 0)
            return false;
    return strspn(text, LETTERS) > 0 && text[strspn(text, LETTERS "0123456789_-./")] == '\0';
}

// All but printable ASCII is escaped, so that no editor or reader can change it.
static void write_string(const char *text, frl_buffer *out) {
    if (can_stand_plain(text)) {
        frl_buffer_printf(out, "%s", text);
        return;
    }
    frl_buffer_printf(out, "\"");
    for (size_t at = 0, size = strlen(text); at < size;) {
        uint32_t c = '?';
        size_t length = frl_utf8_decode(text + at, size - at, &c);
        at += FRL_MAX(length, 1);
        if (c >= ' ' && c < 0x7F)
            frl_buffer_printf(out, "%s%c", c == '"' || c == '\\' ? "\\" : "", (int)c);
        else
            frl_buffer_printf(out, c > 0xFFFF ? "\\U%08X" : "\\u%04X", (unsigned)c);
    }
    frl_buffer_printf(out, "\"");
}

// With a point in every case: YAML 1.1 readers take 1e-05 for a string.
static void write_real(double value, frl_buffer *out) {
    frl_number_text number = frl_number_format(value);
    int mantissa = (int)strcspn(number.text, "e");
    frl_buffer_printf(out, "%.*s%s%s", mantissa, number.text, strchr(number.text, '.') ? "" : ".0",
                      number.text + mantissa);
}

static void write_scalar(const json_t *value, frl_buffer *out) {
    if (json_is_string(value))
        write_string(json_string_value(value), out);
    else if (fabs(json_real_value(value)) == FRL_JSON_INFINITY)
        frl_buffer_printf(out, "%s.inf", json_real_value(value) < 0 ? "-" : "");
    else if (json_is_real(value))
        write_real(json_real_value(value), out);
    else if (json_is_integer(value))
        frl_buffer_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else
        frl_buffer_printf(out, "%s", json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false");
}

// NOLINTNEXTLINE(misc-no-recursion): FRL_MAX_YAML_DEPTH bounds it, with the dots of one key
static void write_inline(json_t *value, frl_buffer *out) {
    if (!json_is_array(value) && !json_is_object(value)) {
        write_scalar(value, out);
        return;
    }
    frl_buffer_printf(out, json_is_array(value) ? "[" : "{");
    for (size_t i = 0; i < json_array_size(value); i++) {
        frl_buffer_printf(out, "%s", i > 0 ? ", " : "");
        write_inline(json_array_get(value, i), out);
    }
    const char *separator = "";
    const char *key = NULL;
    json_t *item = NULL;
    json_object_foreach(value, key, item) {
        frl_buffer_printf(out, "%s", separator);
        write_string(key, out);
        frl_buffer_printf(out, ": ");
        write_inline(item, out);
        separator = ", ";
    }
    frl_buffer_printf(out, json_is_array(value) ? "]" : "}");
}

// A mapping at the top level has only its key here, and a line of its own for each part.
static void write_line(const char *indent, const char *key, json_t *value, frl_buffer *out) {
    frl_buffer_printf(out, "%s", indent);
    write_string(key, out);
    bool has_parts = !indent[0] && json_object_size(value) > 0;
    frl_buffer_printf(out, has_parts ? ":" : ": ");
    if (!has_parts)
        write_inline(value, out);
    frl_buffer_printf(out, "\n");
}

static void write_entry(const char *key, json_t *value, frl_buffer *out) {
    write_line("", key, value, out);
    const char *part_key = NULL;
    json_t *part = NULL;
    json_object_foreach(value, part_key, part) {
        write_line("  ", part_key, part, out);
    }
}

static json_t *versions_to_json(const frl_library_version *libraries, int library_count) {
    json_t *versions = json_pack("{s:s, s:s, s:s}", "fastrl", FRL_VERSION, "libyaml",
                                 yaml_get_version_string(), "jansson", jansson_version_str());
    for (int i = 0; i < library_count; i++) {
        if (json_object_set_new(versions, libraries[i].name, json_string(libraries[i].version)) != 0) {
            json_decref(versions);
            return NULL;
        }
    }
    return versions;
}

bool frl_settings_write_yaml(const frl_settings *settings, const frl_library_version *libraries,
                             int library_count, frl_buffer *out, frl_error *error) {
    json_t *job = frl_settings_to_json(settings);
    bool ok = json_object_set_new(job, FRL_VERSIONS_KEY, versions_to_json(libraries, library_count)) == 0;
    json_t *versions = json_object_get(job, FRL_VERSIONS_KEY);
    if (settings->task_version[0])
        ok = json_object_update_new(versions,
                                    json_pack("{ss ss}", FRL_TASK_VERSION_KEY, settings->task_version,
                                              FRL_TASK_FILE_KEY, settings->env)) == 0;
    frl_buffer_printf(out, FRL_FORMAT_VERSION_KEY ": %d\n", FRL_JOB_FORMAT_VERSION);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(job, key, value) {
        write_entry(key, value, out);
    }
    json_decref(job);
    return (ok && !out->failed) ||
           frl_fail(error, FRL_NO_MEMORY, "cannot write the job: out of memory, or a version is not UTF-8");
}
