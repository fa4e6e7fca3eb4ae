// The settings whose values are numbers or lists of them.
#include "core/base/number.h"
#include "core/job/setting_types.h"

#include <jansson.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define LINEAR_PREFIX "lin_"
#define COSINE_PREFIX "cos_"
#define AUTO_PREFIX "auto_"

static bool is_auto(const frl_yaml *node) {
    return strcasecmp(node->text, "auto") == 0;
}

// Also as Python writes it.
static bool is_null(const frl_yaml *node) {
    return node->kind == FRL_YAML_NULL || strcmp(node->text, "None") == 0;
}

static bool has_prefix(const frl_yaml *node, const char *prefix) {
    return strncasecmp(node->text, prefix, strlen(prefix)) == 0;
}

// Reads the number that follows the first `skip` bytes.
static bool read_number(const frl_setting *row, const frl_yaml *node, size_t skip, double *value,
                        frl_error *error) {
    frl_yaml rest = {.kind = node->kind, .text = node->text + skip};
    if (!frl_yaml_number(&rest, value)) {
        bool meant_as_number = strspn(rest.text, DIGITS "+-.") > 0 && strpbrk(rest.text, DIGITS);
        return frl_setting_refuse(
            row, node, meant_as_number ? "write numbers like 0.99, 3e-4 or 1_000_000" : NULL, error);
    }
    bool too_low = row->range.above_min ? *value <= row->range.min : *value < row->range.min;
    return (!too_low && *value <= row->range.max) || frl_setting_refuse(row, node, NULL, error);
}

// "100.000" is a hundred to some people and a hundred thousand to others.
static bool has_thousands_point(const char *text) {
    size_t digits = strspn(text, DIGITS);
    return digits >= 1 && digits <= 3 && text[0] != '0' && strcmp(text + digits, ".000") == 0;
}

static bool read_whole(const frl_setting *row, const frl_yaml *node, int64_t *whole, frl_error *error) {
    double value = 0;
    if (!read_number(row, node, 0, &value, error))
        return false;
    if (has_thousands_point(node->text))
        return frl_setting_refuse(row, node, "the point could mark thousands, so leave it out", error);
    *whole = (int64_t)value;
    return value == floor(value) || frl_setting_refuse(row, node, NULL, error);
}

static json_t *prefixed_to_json(const char *prefix, double value) {
    return json_sprintf("%s%s", prefix, frl_number_format(value).text);
}

// Counts.

static void store_count(const frl_setting *row, frl_settings *settings, int64_t count) {
    if (row->size == sizeof(int))
        *FRL_SETTING_FIELD(int, row, settings) = (int)count;
    else
        *FRL_SETTING_FIELD(int64_t, row, settings) = count;
}

static int64_t load_count(const frl_setting *row, const frl_settings *settings) {
    return row->size == sizeof(int) ? *FRL_SETTING_FIELD(const int, row, settings)
                                    : *FRL_SETTING_FIELD(const int64_t, row, settings);
}

static bool parse_count(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                        frl_error *error) {
    int64_t count = 0;
    if (!read_whole(row, node, &count, error))
        return false;
    store_count(row, settings, count);
    return true;
}

static json_t *count_to_json(const frl_setting *row, const frl_settings *settings) {
    return json_integer(load_count(row, settings));
}

static bool parse_count_or_auto(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                                frl_error *error) {
    store_count(row, settings, 0);
    return is_auto(node) || parse_count(row, node, settings, error);
}

static json_t *count_or_auto_to_json(const frl_setting *row, const frl_settings *settings) {
    return load_count(row, settings) == 0 ? json_string("auto") : count_to_json(row, settings);
}

static bool parse_any_count_or_auto(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                                    frl_error *error) {
    store_count(row, settings, FRL_AUTO);
    return is_auto(node) || parse_count(row, node, settings, error);
}

static json_t *any_count_or_auto_to_json(const frl_setting *row, const frl_settings *settings) {
    return load_count(row, settings) == FRL_AUTO ? json_string("auto") : count_to_json(row, settings);
}

static bool parse_count_or_all(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                               frl_error *error) {
    double value = 0;
    store_count(row, settings, -1);
    return (frl_yaml_number(node, &value) && value == -1) || parse_count(row, node, settings, error);
}

static bool parse_frequency(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                            frl_error *error) {
    settings->train_freq_in_episodes = false;
    if (node->kind != FRL_YAML_LIST || node->count != 2)
        return parse_count(row, node, settings, error);
    const frl_yaml *unit = node->items[1].value;
    settings->train_freq_in_episodes = strcasecmp(unit->text, "episode") == 0;
    if (!settings->train_freq_in_episodes && strcasecmp(unit->text, "step") != 0)
        return frl_yaml_fail(unit, error, "the unit of %s must be step or episode, not %s", row->name,
                             frl_yaml_describe(unit).text);
    return parse_count(row, node->items[0].value, settings, error);
}

static json_t *frequency_to_json(const frl_setting *row, const frl_settings *settings) {
    json_t *count = count_to_json(row, settings);
    return settings->train_freq_in_episodes ? json_pack("[o,s]", count, "episode") : count;
}

// Real numbers.

static bool parse_number(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                         frl_error *error) {
    return read_number(row, node, 0, FRL_SETTING_FIELD(double, row, settings), error);
}

static json_t *number_to_json(const frl_setting *row, const frl_settings *settings) {
    return json_real(*FRL_SETTING_FIELD(const double, row, settings));
}

static bool parse_number_or_null(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                                 frl_error *error) {
    *FRL_SETTING_FIELD(double, row, settings) = 0;
    return is_null(node) || parse_number(row, node, settings, error);
}

static json_t *number_or_null_to_json(const frl_setting *row, const frl_settings *settings) {
    return *FRL_SETTING_FIELD(const double, row, settings) > 0 ? number_to_json(row, settings) : json_null();
}

static bool parse_fixed_number(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                               frl_error *error) {
    frl_auto_number *number = FRL_SETTING_FIELD(frl_auto_number, row, settings);
    number->automatic = false;
    return read_number(row, node, 0, &number->value, error);
}

static bool parse_number_or_auto(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                                 frl_error *error) {
    frl_auto_number *number = FRL_SETTING_FIELD(frl_auto_number, row, settings);
    number->automatic = true;
    number->value = 0;
    return is_auto(node) || parse_fixed_number(row, node, settings, error);
}

static json_t *number_or_auto_to_json(const frl_setting *row, const frl_settings *settings) {
    const frl_auto_number *number = FRL_SETTING_FIELD(const frl_auto_number, row, settings);
    return number->automatic ? json_string("auto") : json_real(number->value);
}

static bool parse_learned_number(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                                 frl_error *error) {
    frl_auto_number *number = FRL_SETTING_FIELD(frl_auto_number, row, settings);
    number->automatic = true;
    number->value = 1;
    if (!has_prefix(node, AUTO_PREFIX))
        return is_auto(node) || parse_fixed_number(row, node, settings, error);

    // Its logarithm is what is learned.
    return read_number(row, node, strlen(AUTO_PREFIX), &number->value, error) &&
           ((float)number->value > 0 ||
            frl_setting_refuse(row, node, "the first value must be above 0", error));
}

static json_t *learned_number_to_json(const frl_setting *row, const frl_settings *settings) {
    const frl_auto_number *number = FRL_SETTING_FIELD(const frl_auto_number, row, settings);
    if (number->automatic && number->value != 1)
        return prefixed_to_json(AUTO_PREFIX, number->value);
    return number_or_auto_to_json(row, settings);
}

static bool parse_schedule(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                           frl_error *error) {
    frl_schedule *schedule = FRL_SETTING_FIELD(frl_schedule, row, settings);
    schedule->linear = has_prefix(node, LINEAR_PREFIX);
    schedule->cosine = has_prefix(node, COSINE_PREFIX);
    const char *prefix = schedule->linear ? LINEAR_PREFIX : schedule->cosine ? COSINE_PREFIX : "";
    return read_number(row, node, strlen(prefix), &schedule->initial, error);
}

static json_t *schedule_to_json(const frl_setting *row, const frl_settings *settings) {
    const frl_schedule *schedule = FRL_SETTING_FIELD(const frl_schedule, row, settings);
    if (schedule->cosine)
        return prefixed_to_json(COSINE_PREFIX, schedule->initial);
    return schedule->linear ? prefixed_to_json(LINEAR_PREFIX, schedule->initial)
                            : json_real(schedule->initial);
}

static bool parse_schedule_or_null(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                                   frl_error *error) {
    *FRL_SETTING_FIELD(frl_schedule, row, settings) = (frl_schedule){0};
    return is_null(node) || parse_schedule(row, node, settings, error);
}

static json_t *schedule_or_null_to_json(const frl_setting *row, const frl_settings *settings) {
    bool given = FRL_SETTING_FIELD(const frl_schedule, row, settings)->initial > 0;
    return given ? schedule_to_json(row, settings) : json_null();
}

// Lists.

static bool parse_bounds(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                         frl_error *error) {
    double low = 0;
    double high = 0;
    if (node->kind != FRL_YAML_NULL) {
        if (node->kind != FRL_YAML_LIST || node->count != 2)
            return frl_setting_refuse(row, node, NULL, error);
        if (!read_number(row, node->items[0].value, 0, &low, error) ||
            !read_number(row, node->items[1].value, 0, &high, error))
            return false;
        if ((float)low >= (float)high)
            return frl_yaml_fail(node, error, "%s must be [low, high] with low below high", row->name);
    }
    frl_bounds *bounds = FRL_SETTING_FIELD(frl_bounds, row, settings);
    bounds->given = node->kind != FRL_YAML_NULL;
    bounds->low = low;
    bounds->high = high;
    return true;
}

static json_t *bounds_to_json(const frl_setting *row, const frl_settings *settings) {
    const frl_bounds *bounds = FRL_SETTING_FIELD(const frl_bounds, row, settings);
    return bounds->given ? json_pack("[f,f]", bounds->low, bounds->high) : json_null();
}

static bool fail_too_deep(const frl_setting *row, const frl_yaml *node, frl_error *error) {
    return frl_yaml_fail(node, error, "%s has %d layers, and the limit is %d", row->name, node->count,
                         FRL_MAX_LAYERS);
}

static bool read_layers(const frl_setting *row, const frl_yaml *node, frl_layers *layers, frl_error *error) {
    if (node->kind != FRL_YAML_LIST)
        return frl_setting_refuse(row, node, "write it like [64, 64]", error);
    if (node->count > FRL_MAX_LAYERS)
        return fail_too_deep(row, node, error);
    *layers = (frl_layers){.count = node->count};
    for (int i = 0; i < node->count; i++) {
        const frl_yaml *item = node->items[i].value;
        int64_t width = 0;
        if (!read_whole(row, item, &width, error))
            return false;
        if (item->text[0] == '0' && strspn(item->text, DIGITS) > 1) // as from [1,024]
            return frl_setting_refuse(row, item, "a comma separates layers, never thousands", error);
        layers->widths[i] = (int)width;
    }
    return true;
}

static bool parse_layers(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                         frl_error *error) {
    return read_layers(row, node, FRL_SETTING_FIELD(frl_layers, row, settings), error);
}

static json_t *layers_to_json(const frl_setting *row, const frl_settings *settings) {
    const frl_layers *layers = FRL_SETTING_FIELD(const frl_layers, row, settings);
    json_t *list = json_array();
    for (int i = 0; i < layers->count; i++) {
        if (json_array_append_new(list, json_integer(layers->widths[i])) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

static bool read_convolution(const frl_setting *row, const frl_yaml *node, int64_t numbers[3],
                             frl_error *error) {
    if (node->kind != FRL_YAML_LIST || node->count != 3)
        return frl_setting_refuse(row, node, "write it like [[32, 8, 4], [64, 4, 2]]", error);
    const frl_setting parts[] = {
        {"the number of filters in cnn_arch", &frl_type_count, .range = row->range},
        {"a filter's size in cnn_arch", &frl_type_count, .range = {1, FRL_MAX_CONV_WINDOW, false}},
        {"a stride in cnn_arch", &frl_type_count, .range = {1, FRL_MAX_CONV_WINDOW, false}},
    };
    for (int i = 0; i < 3; i++)
        if (!read_whole(&parts[i], node->items[i].value, &numbers[i], error))
            return false;
    return true;
}

static bool parse_convolutions(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                               frl_error *error) {
    if (node->kind != FRL_YAML_LIST || node->count == 0)
        return frl_setting_refuse(row, node, "write it like [[32, 8, 4], [64, 4, 2]]", error);
    if (node->count > FRL_MAX_LAYERS)
        return fail_too_deep(row, node, error);
    frl_conv_layers *layers = FRL_SETTING_FIELD(frl_conv_layers, row, settings);
    *layers = (frl_conv_layers){.count = node->count};
    for (int i = 0; i < node->count; i++) {
        int64_t numbers[3] = {0};
        if (!read_convolution(row, node->items[i].value, numbers, error))
            return false;
        layers->at[i].filters = (int)numbers[0];
        layers->at[i].window = (frl_window){(int)numbers[1], (int)numbers[2]};
    }
    return true;
}

static json_t *convolutions_to_json(const frl_setting *row, const frl_settings *settings) {
    const frl_conv_layers *layers = FRL_SETTING_FIELD(const frl_conv_layers, row, settings);
    json_t *list = json_array();
    for (int i = 0; i < layers->count; i++) {
        frl_window window = layers->at[i].window;
        json_t *layer = json_pack("[iii]", layers->at[i].filters, window.size, window.stride);
        if (json_array_append_new(list, layer) != 0) {
            json_decref(list);
            return NULL;
        }
    }
    return list;
}

// A mapping must be complete: Stable-Baselines3 would make the missing network linear, which few people mean.
static bool parse_net_arch(const frl_setting *row, const frl_yaml *node, frl_settings *settings,
                           frl_error *error) {
    const frl_algorithm *algorithm = frl_algorithm_find(settings->algo);
    bool has_critic =
        frl_setting_find("net_arch.qf", algorithm) || frl_setting_find("net_arch.vf", algorithm);
    if (node->kind == FRL_YAML_MAPPING && frl_yaml_find(node, "pi") &&
        frl_setting_find("baseline", algorithm)) {
        settings->net_arch.critic =
            (frl_layers){.count = FRL_LAYERS_MISSING}; // which matters only with a baseline
        return true;
    }
    if (node->kind == FRL_YAML_MAPPING)
        return node->count >= 1 + has_critic ||
               frl_yaml_fail(node, error,
                             "%s as a mapping needs both pi and %s; to change one of them, use a key such as "
                             "net_arch.pi",
                             row->name, algorithm->on_policy ? "vf" : "qf");
    if (!read_layers(row, node, &settings->net_arch.actor, error))
        return false;
    if (has_critic)
        settings->net_arch.critic = settings->net_arch.actor;
    return true;
}

const frl_setting_type frl_type_count = {parse_count, count_to_json, "a whole number RANGE", false};
const frl_setting_type frl_type_count_or_auto = {parse_count_or_auto, count_or_auto_to_json,
                                                 "auto or a whole number RANGE", false};
const frl_setting_type frl_type_any_count_or_auto = {parse_any_count_or_auto, any_count_or_auto_to_json,
                                                     "auto or a whole number RANGE", false};
const frl_setting_type frl_type_count_or_all = {parse_count_or_all, count_to_json,
                                                "-1 or a whole number RANGE", false};
const frl_setting_type frl_type_frequency = {parse_frequency, frequency_to_json,
                                             "a whole number N RANGE, [N, step] or [N, episode]", false};
const frl_setting_type frl_type_number = {parse_number, number_to_json, "a number RANGE", false};
const frl_setting_type frl_type_number_or_null = {parse_number_or_null, number_or_null_to_json,
                                                  "null or a number RANGE", false};
const frl_setting_type frl_type_fixed_number = {parse_fixed_number, number_or_auto_to_json, "a number RANGE",
                                                false};
const frl_setting_type frl_type_number_or_auto = {parse_number_or_auto, number_or_auto_to_json,
                                                  "auto or a number RANGE", false};
const frl_setting_type frl_type_learned_number = {parse_learned_number, learned_number_to_json,
                                                  "auto, a number X RANGE, or auto_X", false};
const frl_setting_type frl_type_schedule = {parse_schedule, schedule_to_json,
                                            "a number X RANGE, lin_X or cos_X", false};
const frl_setting_type frl_type_schedule_or_null = {parse_schedule_or_null, schedule_or_null_to_json,
                                                    "null, a number X RANGE, lin_X or cos_X", false};
const frl_setting_type frl_type_bounds = {parse_bounds, bounds_to_json, "null or [low, high], each RANGE",
                                          false};
const frl_setting_type frl_type_layers = {parse_layers, layers_to_json, "a list of widths RANGE", false};
const frl_setting_type frl_type_convolutions = {
    parse_convolutions, convolutions_to_json, "a list of [filters, size, stride], with filters RANGE", false};
const frl_setting_type frl_type_net_arch = {parse_net_arch, NULL,
                                            "a list of widths RANGE, or a mapping of its parts", true};
