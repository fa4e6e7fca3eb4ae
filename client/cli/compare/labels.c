// The words for tasks and groups.
#include "client/cli/compare/comparison.h"
#include "client/cli/display/format.h"
#include "core/base/number.h"

#include <stdlib.h>
#include <string.h>

static json_t *settings_of(const frl_group *group) {
    return group->runs[0]->settings;
}

static const char *algo_of(const frl_group *group) {
    return json_string_value(json_object_get(settings_of(group), "algo"));
}

// On-policy, chunk_steps is n_steps unless it was set.
static bool only_follows(json_t *settings, const char *name) {
    return strcmp(name, "chunk_steps") == 0 &&
           json_equal(json_object_get(settings, name), json_object_get(settings, "n_steps"));
}

static void mark_differences(json_t *settings, json_t *other, json_t *varying) {
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(settings, name, value) {
        if (!json_equal(value, json_object_get(other, name)) &&
            !(only_follows(settings, name) && only_follows(other, name)))
            json_object_set_new(varying, name, json_true());
    }
}

static void write_scalar(const json_t *value, frl_buffer *out) {
    char *nested = json_dumps(value, JSON_COMPACT); // NULL for a scalar
    if (nested)
        frl_buffer_printf(out, "%s", nested);
    else if (json_is_string(value))
        frl_buffer_printf(out, "%s", json_string_value(value));
    else if (json_is_number(value))
        frl_buffer_printf(out, "%s", frl_number_format(json_number_value(value)).text);
    else
        frl_buffer_printf(out, "%s", json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false");
    free(nested);
}

static void write_setting(const char *whole, const char *name, const json_t *value, frl_buffer *out) {
    frl_buffer_printf(out, "%s%s%s%s=", out->size > 0 ? " " : "", whole, *whole ? "." : "", name);
    if (!json_is_array(value)) {
        write_scalar(value, out);
        return;
    }
    frl_buffer_printf(out, "[");
    for (size_t i = 0; i < json_array_size(value); i++) {
        frl_buffer_append(out, ",", i > 0);
        write_scalar(json_array_get(value, i), out);
    }
    frl_buffer_printf(out, "]");
}

// One value for the whole where that says it all, as in net_arch=[64,64]; otherwise its parts.
static void write_parts(const char *whole, json_t *parts, frl_buffer *out) {
    json_t *first = json_object_iter_value(json_object_iter(parts));
    const char *name = NULL;
    json_t *value = NULL;
    bool alike = first && strcmp(whole, "env_kwargs") != 0;
    if (!first)
        write_setting("", whole, parts, out);
    json_object_foreach(parts, name, value) {
        alike &= json_equal(value, first) != 0;
    }
    if (alike) {
        write_setting("", whole, first, out);
        return;
    }
    json_object_foreach(parts, name, value) {
        write_setting(whole, name, value, out);
    }
}

static void label_group(frl_group *group, json_t *varying, bool name_algo, frl_comparison *comparison) {
    frl_buffer label = {0};
    group->differences = json_object();
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(settings_of(group), name, value) {
        bool is_algo = strcmp(name, "algo") == 0;
        if (is_algo ? !name_algo : !json_object_get(varying, name))
            continue;
        json_object_set(group->differences, name, value);
        if (is_algo)
            write_scalar(value, &label);
        else if (json_is_object(value))
            write_parts(name, value, &label);
        else
            write_setting("", name, value, &label);
    }
    group->label = frl_comparison_keep(comparison, label.size > 0 ? label.data : algo_of(group));
    comparison->arena.failed |= label.failed || !group->differences;
    frl_buffer_free(&label);
}

// Two algorithms differ in most of their defaults, so a label has what varies within its own algorithm.
void frl_task_label_groups(frl_task *task, frl_comparison *comparison) {
    json_t *first_of_algo = json_object();
    json_t *varying_in_algo = json_object();
    for (int i = 0; i < task->group_count; i++) {
        const char *algo = algo_of(&task->groups[i]);
        json_t *settings = settings_of(&task->groups[i]);
        if (!json_object_get(first_of_algo, algo)) {
            json_object_set(first_of_algo, algo, settings);
            json_object_set_new(varying_in_algo, algo, json_object());
        }
        mark_differences(settings, json_object_get(first_of_algo, algo),
                         json_object_get(varying_in_algo, algo));
        mark_differences(json_object_get(first_of_algo, algo), settings,
                         json_object_get(varying_in_algo, algo));
    }
    for (int i = 0; i < task->group_count; i++)
        label_group(&task->groups[i], json_object_get(varying_in_algo, algo_of(&task->groups[i])),
                    json_object_size(first_of_algo) > 1, comparison);
    json_decref(first_of_algo);
    json_decref(varying_in_algo);
}

void frl_task_write_title(const frl_task *task, frl_buffer *out) {
    frl_buffer_printf(out, "%s, %s %s: %s%s", task->env, frl_format_count(task->budget).text,
                      task->offline ? "updates" : "steps", task->metric,
                      frl_is_evaluation_metric(task->metric) ? " at the end" : " over the last tenth");
}

frl_formatted frl_group_seeds(const frl_group *group) {
    int seeds = 0;
    for (int i = 0; i < group->run_count; i++)
        seeds += i == 0 || group->runs[i]->seed != group->runs[i - 1]->seed;
    frl_formatted count = frl_format_count(group->score.count);
    if (seeds > group->score.count)
        snprintf(count.text, sizeof count.text, "%d of %d", group->score.count, seeds);
    return count;
}
