#include "core/job/zoo_entry.h"

#include "core/format/python_literal.h"
#include "core/job/setting_types.h"
#include "core/job/zoo_keys.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { MAX_REFUSALS_SHOWN = 8 };

// A zoo file tunes a job. What the job is, and which files and programs it uses, is not its business.
static bool belongs_to_the_job(const frl_setting *row) {
    static const char *const names[] = {"algo", "env", "preset", "zoo", "python_path"};
    for (size_t i = 0; i < FRL_COUNT(names); i++)
        if (strcmp(row->name, names[i]) == 0)
            return true;
    return row->type == &frl_type_path;
}

bool frl_zoo_read_setting(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    const frl_setting *row = frl_setting_find(item.key->text, NULL);
    if (row && belongs_to_the_job(row))
        return frl_yaml_fail(item.key, error,
                             "a zoo file cannot set %s; give it in the job file or as a flag", row->name);
    return frl_draft_set(reading->draft, FRL_FROM_ZOO, item, error);
}

bool frl_zoo_read_idle(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    (void)error;
    frl_zoo_note(reading->draft->zoo_files, item.key, "%s changes nothing here, and is left out",
                 item.key->text);
    return true;
}

bool frl_zoo_set(const frl_zoo_reading *reading, const char *name, const char *text, const frl_yaml *place,
                 frl_error *error) {
    frl_yaml key = {.kind = FRL_YAML_SCALAR, .text = name, .source = place->source, .line = place->line};
    frl_yaml value = key;
    value.text = text;
    return frl_zoo_read_setting(reading, (frl_yaml_item){&key, &value}, error);
}

const frl_yaml *frl_zoo_literal(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    if (item.value->kind != FRL_YAML_SCALAR)
        return item.value;
    return frl_python_literal_parse(reading->draft->arena, item.key->text, item.value, error);
}

static bool read_unless_null(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    return item.value->kind == FRL_YAML_NULL || frl_zoo_read_setting(reading, item, error);
}

// The zoo never looks at the word before the underscore.
static bool read_schedule(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    const char *text = item.value->text;
    const char *underscore = strchr(text, '_');
    double initial = 0;
    if (!underscore || !isalpha((unsigned char)text[0]) ||
        !frl_yaml_number(&(frl_yaml){.text = underscore + 1}, &initial))
        return frl_zoo_read_setting(reading, item, error);
    char linear[2 * FRL_MAX_NAME_BYTES];
    snprintf(linear, sizeof linear, "lin%s", underscore);
    if (strcmp(linear, text) != 0)
        frl_zoo_note(reading->draft->zoo_files, item.key, "every schedule is linear to the zoo, so %s is %s",
                     frl_yaml_describe(item.value).text, linear);
    return frl_zoo_set(reading, item.key->text, linear, item.key, error);
}

// The zoo looks for these words anywhere in the value.
static bool read_noise_type(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    static const char *const kinds[] = {"normal", "ornstein-uhlenbeck"};
    for (size_t i = 0; i < FRL_COUNT(kinds); i++)
        if (strstr(item.value->text, kinds[i]))
            return frl_zoo_set(reading, item.key->text, kinds[i], item.key, error);
    return frl_zoo_read_setting(reading, item, error);
}

// The zoo replaces VecNormalize's gamma with the entry's. Without one, the algorithm's is still the default.
static bool read_normalize_gamma(const frl_zoo_reading *reading, const frl_yaml *kwargs, frl_yaml_item item,
                                 frl_error *error) {
    const frl_yaml *norm_reward = frl_yaml_find(kwargs, "norm_reward");
    bool normalizes = true;
    if (frl_yaml_find(reading->entry, "gamma") ||
        (norm_reward && frl_yaml_bool(norm_reward, &normalizes) && !normalizes)) {
        frl_yaml key = *item.key;
        key.text = "normalize's own gamma";
        return frl_zoo_read_idle(reading, (frl_yaml_item){&key, item.value}, error);
    }
    double gamma = 0;
    return (frl_yaml_number(item.value, &gamma) && gamma == reading->draft->settings.gamma) ||
           frl_yaml_fail(item.key, error, "fastrl has no gamma for normalize apart from the job's");
}

static bool read_normalize(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    bool on = false;
    const frl_yaml *value =
        frl_yaml_bool(item.value, &on) ? item.value : frl_zoo_literal(reading, item, error);
    if (!value || value->kind != FRL_YAML_MAPPING)
        return value && read_unless_null(reading, (frl_yaml_item){item.key, value}, error);

    frl_yaml parts = *value;
    parts.count = 0;
    if (!(parts.items = FRL_NEW(reading->draft->arena, frl_yaml_item, value->count + 1)))
        return frl_fail(error, FRL_NO_MEMORY, "out of memory while reading %s", value->source);
    for (int i = 0; i < value->count; i++) {
        frl_yaml_item part = value->items[i];
        bool trains = strcmp(part.key->text, "training") == 0 && frl_yaml_bool(part.value, &on) && on;
        if (strcmp(part.key->text, "gamma") != 0 && !trains)
            parts.items[parts.count++] = part;
        else if (!trains && !read_normalize_gamma(reading, value, part, error))
            return false;
    }
    return frl_zoo_read_setting(reading, (frl_yaml_item){item.key, &parts}, error);
}

// On-policy, Stable-Baselines3 still takes the old [dict(pi=..., vf=...)], and a missing network is linear.
static bool read_net_arch(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    const frl_yaml *value = item.value;
    if (!reading->draft->algorithm->on_policy)
        return read_unless_null(reading, item, error);
    if (value->kind == FRL_YAML_LIST && value->count > 0 &&
        value->items[value->count - 1].value->kind == FRL_YAML_MAPPING) {
        if (value->count > 1)
            return frl_yaml_fail(item.key, error, "fastrl has no layers that the actor and the critic share");
        value = value->items[0].value;
    }
    if (value->kind != FRL_YAML_MAPPING)
        return read_unless_null(reading, item, error);

    frl_yaml linear = {.kind = FRL_YAML_LIST, .text = "", .source = value->source, .line = value->line};
    bool ok = frl_zoo_read_setting(reading, (frl_yaml_item){item.key, &linear}, error);
    for (int i = 0; ok && i < value->count; i++) {
        char name[2 * FRL_MAX_NAME_BYTES];
        snprintf(name, sizeof name, "net_arch.%s", value->items[i].key->text);
        frl_yaml key = *value->items[i].key;
        key.text = name;
        ok = frl_zoo_read_setting(reading, (frl_yaml_item){&key, value->items[i].value}, error);
    }
    return ok;
}

static frl_zoo_key_reader *reader_of(const char *key) {
    static const struct {
        const char *key;
        frl_zoo_key_reader *read;
    } readers[] = {
        {"learning_rate", read_schedule},
        {"clip_range", read_schedule},
        {"clip_range_vf", read_schedule},
        {"noise_type", read_noise_type},
        {"normalize", read_normalize},
        {"net_arch", read_net_arch},
        {"frame_stack", read_unless_null},
        {"features_extractor_class", frl_zoo_read_features_extractor},
        {"env_wrapper", frl_zoo_read_wrappers},
        {"vec_env_wrapper", frl_zoo_read_wrappers},
        {"callback", frl_zoo_read_wrappers},
        {"replay_buffer_class", frl_zoo_read_replay_class},
        {"replay_buffer_kwargs", frl_zoo_read_replay_kwargs},
        {"optimizer_class", frl_zoo_read_optimizer_class},
        {"optimizer_kwargs", frl_zoo_read_optimizer_kwargs},
        {"use_rms_prop", frl_zoo_read_rms_prop},
        {"rms_prop_eps", frl_zoo_read_rms_prop},
        {"optimize_memory_usage", frl_zoo_read_idle},
        {"monitor_kwargs", frl_zoo_read_idle}, // every number in `info` is a metric
        {"stats_window_size", frl_zoo_read_idle},
    };
    for (size_t i = 0; i < FRL_COUNT(readers); i++)
        if (strcmp(readers[i].key, key) == 0)
            return readers[i].read;
    return frl_zoo_read_setting;
}

typedef struct {
    frl_zoo_reading reading;
    const frl_yaml *const *higher_layers;
    int higher_count;
    frl_buffer refusals;
    int refusal_count;
    bool out_of_memory;
} application;

static bool is_overruled(const application *a, const char *key) {
    for (int i = 0; i < a->higher_count; i++)
        if (a->higher_layers[i] && frl_yaml_find(a->higher_layers[i], key))
            return true;
    return false;
}

static void add_refusal(application *a, const frl_error *refusal) {
    a->out_of_memory = a->out_of_memory || refusal->code == FRL_NO_MEMORY;
    if (a->refusal_count++ < MAX_REFUSALS_SHOWN)
        frl_buffer_printf(&a->refusals, "\n  %s", refusal->message);
}

static void parse_policy_kwargs(application *a) {
    const frl_yaml *given = frl_yaml_find(a->reading.entry, "policy_kwargs");
    if (!given || is_overruled(a, "policy_kwargs"))
        return;
    frl_error refusal;
    const frl_yaml *kwargs =
        frl_zoo_literal(&a->reading, (frl_yaml_item){&(frl_yaml){.text = "policy_kwargs"}, given}, &refusal);
    if (kwargs && (kwargs->kind == FRL_YAML_MAPPING || kwargs->kind == FRL_YAML_NULL)) {
        a->reading.policy_kwargs = kwargs;
        return;
    }
    if (kwargs)
        frl_yaml_set_error(kwargs, &refusal, "policy_kwargs must be like \"dict(net_arch=[64, 64])\", not %s",
                           frl_yaml_describe(kwargs).text);
    add_refusal(a, &refusal);
}

static void read_keys(application *a, const frl_yaml *mapping) {
    for (int i = 0; i < mapping->count; i++) {
        const char *key = mapping->items[i].key->text;
        bool read_apart = mapping == a->reading.entry && strcmp(key, "policy_kwargs") == 0;
        frl_error refusal;
        if (!read_apart && !is_overruled(a, key) && !reader_of(key)(&a->reading, mapping->items[i], &refusal))
            add_refusal(a, &refusal);
    }
}

bool frl_zoo_apply_entry(frl_draft *draft, frl_yaml_item entry, const frl_yaml *const *higher_layers,
                         int higher_count, frl_error *error) {
    static const frl_yaml none = {.text = ""};
    application a = {
        .reading = {draft, entry.value, &none}, .higher_layers = higher_layers, .higher_count = higher_count};
    parse_policy_kwargs(&a);
    read_keys(&a, entry.value);
    read_keys(&a, a.reading.policy_kwargs);

    const frl_yaml *stack = frl_yaml_find(entry.value, "frame_stack");
    if (stack && draft->settings.transforms.frame_stack > 1 && draft->settings.normalize.norm_obs)
        frl_zoo_note(draft->zoo_files, stack,
                     "fastrl stacks frames and then normalises them; the zoo does so in the other order");

    if (a.out_of_memory || a.refusals.failed)
        frl_error_set(error, FRL_NO_MEMORY, "out of memory while reading %s", entry.key->source);
    else if (a.refusal_count > 0)
        frl_yaml_set_error(
            entry.key, error,
            "the entry %s cannot be used for %s; change it, or overrule these keys with --set%s%s",
            frl_yaml_describe(entry.key).text, draft->algorithm->name, a.refusals.data,
            a.refusal_count > MAX_REFUSALS_SHOWN ? "\n  and more" : "");
    frl_buffer_free(&a.refusals);
    return a.refusal_count == 0;
}
