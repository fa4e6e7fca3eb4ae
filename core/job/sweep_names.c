#include "core/job/sweep_names.h"

#include "core/base/number.h"
#include "core/base/rng.h"
#include "core/job/settings_table.h"

#include <inttypes.h>
#include <string.h>

#define DIGITS "0123456789"
#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "._-"

enum {
    MAX_VALUE_BYTES = 48,
    HASH_BYTES = sizeof "-01234567" - 1,
    SEED_BYTES = sizeof ",seed=9007199254740991" - 1,
};

// Each run of other characters becomes one underscore.
static void write_plain(const char *text, size_t size, frl_buffer *out) {
    for (size_t i = 0; i < size; i++)
        if (strchr(PLAIN, text[i]))
            frl_buffer_append(out, text + i, 1);
        else if (i == 0 || strchr(PLAIN, text[i - 1]))
            frl_buffer_append(out, "_", 1);
}

// Digits alone would be taken for a job id, and a dash for a flag; a dot would hide the folder.
static bool is_sweep_name(const char *name) {
    size_t length = strlen(name);
    return length <= FRL_MAX_SWEEP_NAME_BYTES && strspn(name, PLAIN) == length &&
           strspn(name, DIGITS) < length && name[0] != '.' && name[0] != '-';
}

bool frl_sweep_write_name(const frl_yaml *name, const char *path, frl_buffer *out, frl_error *error) {
    if (name) {
        frl_buffer_printf(out, "%s", name->text);
        return is_sweep_name(name->text) ||
               frl_yaml_fail(
                   name, error,
                   "name must be up to %d of the characters A-Z a-z 0-9 . _ -, with no . or - first "
                   "and not all digits, not %s",
                   FRL_MAX_SWEEP_NAME_BYTES, frl_yaml_describe(name).text);
    }
    const char *slash = strrchr(path, '/');
    const char *stem = slash ? slash + 1 : path;
    const char *dot = strrchr(stem, '.');
    write_plain(stem, dot ? (size_t)(dot - stem) : strlen(stem), out);
    return (out->size > 0 && is_sweep_name(out->data) && strcmp(out->data, "_") != 0) ||
           frl_fail(error, FRL_BAD_INPUT,
                    "%s: this file's name cannot be a sweep's; add a line like `name: lr`", path);
}

const char *frl_sweep_setting_name(const frl_yaml *key) {
    const frl_setting *row = frl_setting_find(key->text, NULL);
    return row ? row->name : key->text;
}

// The item whose name comes next after `previous`, or NULL.
static const frl_yaml_item *next_by_name(const frl_yaml *mapping, const frl_yaml_item *previous) {
    const char *after = previous ? frl_sweep_setting_name(previous->key) : "";
    const frl_yaml_item *next = NULL;
    for (int i = 0; i < mapping->count; i++) {
        const char *name = frl_sweep_setting_name(mapping->items[i].key);
        if (strcmp(name, after) > 0 && (!next || strcmp(name, frl_sweep_setting_name(next->key)) < 0))
            next = &mapping->items[i];
    }
    return next;
}

static void write_number(double number, frl_buffer *out) {
    frl_number_text text = frl_number_format(number + 0.0);
    for (const char *c = text.text; *c; c++)
        frl_buffer_append(out, c, *c != '+');
}

static void write_scalar(const frl_yaml *node, frl_buffer *out) {
    static const char *const prefixes[] = {"", "lin_", "cos_", "auto_"};
    double number = 0;
    for (size_t i = 0; i < FRL_COUNT(prefixes); i++) {
        size_t length = strlen(prefixes[i]);
        if (strncmp(node->text, prefixes[i], length) == 0 &&
            frl_yaml_number(&(frl_yaml){.text = node->text + length}, &number)) {
            frl_buffer_printf(out, "%s", prefixes[i]);
            write_number(number, out);
            return;
        }
    }
    bool truth = false;
    frl_buffer_printf(out, "%s", !frl_yaml_bool(node, &truth) ? node->text : truth ? "true" : "false");
}

// 64x64, 4-episode, pi-64x64_vf-32.
// NOLINTNEXTLINE(misc-no-recursion): FRL_MAX_YAML_DEPTH bounds it
static void write_value(const frl_yaml *node, frl_buffer *out) {
    double number = 0;
    if (node->kind == FRL_YAML_SCALAR)
        write_scalar(node, out);
    else if (node->count == 0)
        frl_buffer_printf(out, "%s", node->kind == FRL_YAML_NULL ? "null" : "empty");
    for (int i = 0; node->kind == FRL_YAML_LIST && i < node->count; i++) {
        frl_buffer_append(out, frl_yaml_number(node->items[i].value, &number) ? "x" : "-", i > 0);
        write_value(node->items[i].value, out);
    }
    const frl_yaml_item *item = NULL;
    for (int i = 0; node->kind == FRL_YAML_MAPPING && (item = next_by_name(node, item)); i++) {
        frl_buffer_printf(out, "%s%s-", i > 0 ? "_" : "", item->key->text);
        write_value(item->value, out);
    }
}

// Stands for what a name has lost, so that two texts that look alike in it stay apart.
static void write_hash(uint64_t key, frl_buffer *out) {
    frl_buffer_printf(out, "-%08" PRIx32, (uint32_t)key);
}

// A long value is mostly a path, whose end says the most.
static void write_fitted(const frl_buffer *value, frl_buffer *out) {
    size_t kept = FRL_MIN(value->size, MAX_VALUE_BYTES);
    write_plain(value->data + value->size - kept, kept, out);
    if (kept < value->size || strspn(value->data, PLAIN) < value->size)
        write_hash(frl_key_of_text(value->data), out);
}

void frl_sweep_write_values(const frl_yaml *values, frl_buffer *out) {
    frl_buffer value = {0};
    for (const frl_yaml_item *item = NULL; (item = next_by_name(values, item));) {
        const char *name = frl_sweep_setting_name(item->key);
        frl_buffer_printf(out, FRL_SWEEP_SEPARATOR);
        write_plain(name, strlen(name), out);
        frl_buffer_printf(out, "=");
        frl_buffer_clear(&value);
        write_value(item->value, &value);
        if (value.size > 0)
            write_fitted(&value, out);
    }
    out->failed |= value.failed;
    frl_buffer_free(&value);
    if (!out->failed && out->size > FRL_MAX_SWEEP_JOB_NAME_BYTES - SEED_BYTES) {
        uint64_t key = frl_key_of_text(out->data);
        out->size = FRL_MAX_SWEEP_JOB_NAME_BYTES - SEED_BYTES - HASH_BYTES;
        write_hash(key, out);
    }
}
