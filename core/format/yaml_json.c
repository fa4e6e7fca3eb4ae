#include "core/format/yaml_json.h"

#include "core/base/limits.h"
#include "core/base/number.h"

#include <errno.h>
#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

static json_t *or_no_memory(json_t *value, frl_error *error) {
    if (!value)
        frl_error_set(error, FRL_NO_MEMORY, "out of memory for a YAML value");
    return value;
}

// The base of a whole number with no sign, or 0 if it is none. As in YAML 1.2, 010 is ten.
static int base_of(const char *number, const char **digits) {
    static const struct {
        const char *prefix, *digits;
        int base;
    } bases[] = {{"0x", DIGITS "abcdefABCDEF", 16}, {"0o", "01234567", 8}, {"0b", "01", 2}, {"", DIGITS, 10}};
    for (size_t i = 0; i < FRL_COUNT(bases); i++) {
        if (strncmp(number, bases[i].prefix, strlen(bases[i].prefix)) != 0)
            continue;
        *digits = number + strlen(bases[i].prefix);
        return **digits && !(*digits)[strspn(*digits, bases[i].digits)] ? bases[i].base : 0;
    }
    return 0;
}

// Without its sign and the underscores among its digits. Empty unless it begins as a number does.
static void strip_number(const char *text, char bare[FRL_MAX_NAME_BYTES]) {
    text += *text == '-' || *text == '+';
    size_t length = 0;
    bool possible = strspn(text, DIGITS ".") > 0 && strlen(text) < FRL_MAX_NAME_BYTES;
    for (const char *c = text; possible && *c; c++)
        if (*c != '_' || !c[1] || !strchr(DIGITS, c[1]))
            bare[length++] = *c;
    bare[length] = '\0';
}

// As YAML writes it, or Python's JSON.
static bool spells(const char *text, const char *in_yaml, const char *in_json) {
    text += *text == '-' || *text == '+';
    return strcasecmp(text, in_yaml) == 0 || strcmp(text, in_json) == 0;
}

static json_t *plain_to_json(const frl_yaml *node, frl_error *error) {
    char bare[FRL_MAX_NAME_BYTES] = "";
    strip_number(node->text, bare);
    int sign = node->text[0] == '-' ? -1 : 1;
    const char *digits = NULL;
    int base = base_of(bare, &digits);
    if (base && !node->real) {
        errno = 0;
        long long whole = strtoll(digits, NULL, base);
        if (errno == 0)
            return or_no_memory(json_integer(sign * whole), error);
        frl_yaml_set_error(node, error, "%s does not fit 64 bits; write it with a point, or quote it as text",
                           frl_yaml_describe(node).text);
        return NULL;
    }

    if (spells(node->text, ".inf", "Infinity"))
        return or_no_memory(json_real(sign * FRL_JSON_INFINITY), error);
    double real = spells(node->text, ".nan", "NaN") ? NAN : 0;
    if (isnan(real) || (!bare[strspn(bare, DIGITS ".eE+-")] && frl_number_parse(bare, &real))) {
        if (isfinite(real))
            return or_no_memory(json_real(sign * real), error);
        frl_yaml_set_error(node, error, "%s is no number that a job can hold; for no bound, write .inf",
                           frl_yaml_describe(node).text);
        return NULL;
    }
    bool truth = false;
    return or_no_memory(frl_yaml_bool(node, &truth) ? json_boolean(truth) : json_string(node->text), error);
}

// NOLINTNEXTLINE(misc-no-recursion): FRL_MAX_YAML_DEPTH bounds it
json_t *frl_yaml_to_json(const frl_yaml *node, frl_error *error) {
    if (node->kind == FRL_YAML_NULL)
        return json_null();
    if (node->kind == FRL_YAML_SCALAR)
        return node->quoted ? or_no_memory(json_string(node->text), error) : plain_to_json(node, error);

    json_t *whole = or_no_memory(node->kind == FRL_YAML_LIST ? json_array() : json_object(), error);
    for (int i = 0; whole && i < node->count; i++) {
        const frl_yaml_item *item = &node->items[i];
        json_t *value = frl_yaml_to_json(item->value, error);
        if (value && (item->key ? json_object_set_new(whole, item->key->text, value)
                                : json_array_append_new(whole, value)) != 0)
            value = or_no_memory(NULL, error);
        if (!value) {
            json_decref(whole);
            return NULL;
        }
    }
    return whole;
}
