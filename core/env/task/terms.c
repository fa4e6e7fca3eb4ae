// What a task gives out: observations, terminations, rewards and other metrics.
#include "core/env/task/compiler.h"
#include "core/policy/layout.h"
#include "core/replay/env_totals.h"

#include <stdio.h>
#include <string.h>

static const struct {
    const char *key;
    const char *prefix; // of its metrics
    frl_task_phase phase;
    bool required;
} KINDS[] = {
    [FRL_OBSERVATIONS] = {"observations", NULL, FRL_OBSERVE, true},
    [FRL_CRITIC_OBSERVATIONS] = {"critic_observations", NULL, FRL_OBSERVE, false},
    [FRL_TERMINATIONS] = {"terminations", "termination/", FRL_JUDGE, false},
    [FRL_REWARDS] = {"rewards", "reward/", FRL_SCORE, true},
    [FRL_INFO] = {"info", "info/", FRL_SCORE, false},
};

static bool add_to_layout(frl_task_compiler *c, frl_task_term_kind kind, const char *name,
                          const frl_expr *value) {
    if (!name[0] || strpbrk(name, "/~"))
        return frl_reject(c, "an observation's name cannot be empty, or hold / or ~");
    if (kind == FRL_CRITIC_OBSERVATIONS && frl_yaml_find(frl_yaml_find(c->root, "observations"), name))
        return frl_reject(c, "this name is also under `observations`, which critics see too; rename one");
    frl_observation_part part = {
        .size = frl_expr_size(value), .rank = -1, .critic_only = kind == FRL_CRITIC_OBSERVATIONS};
    frl_error reason;
    return frl_spaces_add_part(&c->task->spaces, name, part, &reason) || frl_reject(c, "%s", reason.message);
}

static const char *name_metric(frl_task_compiler *c, const char *prefix, const char *name) {
    int count = 0;
    for (int kind = FRL_TERMINATIONS; kind < FRL_TASK_TERM_KINDS; kind++)
        count += c->task->terms[kind].count;
    if (count == FRL_MAX_ENV_METRICS)
        return frl_refuse(c, "more than the limit of %d rewards, terminations and info", FRL_MAX_ENV_METRICS);
    size_t bytes = strlen(prefix) + strlen(name) + 1;
    char *metric = FRL_ALLOCATE(c, char, bytes);
    if (!metric)
        return NULL;
    snprintf(metric, bytes, "%s%s", prefix, name);
    if (!frl_env_metric_name_is_sound(metric))
        return frl_refuse(c, "this names a metric, so it must be one line of 1 to %d bytes",
                          FRL_MAX_ENV_METRIC_NAME_BYTES - 1 - (int)strlen(prefix));
    return metric;
}

static bool add_term(frl_task_compiler *c, frl_task_term_kind kind, frl_expr *value, const char *metric) {
    frl_task_terms *terms = &c->task->terms[kind];
    terms->items[terms->count++] =
        (frl_task_term){.value = value, .metric = metric, .origin = frl_task_origin(c)};
    return !c->failed && frl_emit_value(c, value);
}

static bool compile_term(frl_task_compiler *c, frl_task_term_kind kind, frl_yaml_item entry) {
    if (!KINDS[kind].prefix) {
        frl_expr *value = frl_expr_numeric(c, frl_expr_parse(c, entry));
        return value && add_to_layout(c, kind, entry.key->text, value) && add_term(c, kind, value, NULL);
    }
    frl_expr *value = frl_expr_parse_one_number(c, entry);
    return value && add_term(c, kind, value, name_metric(c, KINDS[kind].prefix, entry.key->text));
}

static bool compile_kind(frl_task_compiler *c, frl_task_term_kind kind) {
    c->place = (frl_task_place){.node = c->root};
    const frl_yaml *section = frl_task_section(c, KINDS[kind].key);
    if (!section || section->count == 0)
        return !c->failed &&
               (!KINDS[kind].required ||
                frl_reject(c, "a task needs `%s`, with at least one `name: expression`", KINDS[kind].key));
    if (c->program != &c->task->programs[KINDS[kind].phase])
        frl_begin_phase(c, KINDS[kind].phase);
    c->task->terms[kind].items = FRL_ALLOCATE(c, frl_task_term, section->count);
    for (int i = 0; i < section->count; i++)
        if (c->failed || !compile_term(c, kind, section->items[i]))
            return false;
    return true;
}

bool frl_compile_terms(frl_task_compiler *c) {
    for (size_t kind = 0; kind < FRL_COUNT(KINDS); kind++)
        if (!compile_kind(c, (frl_task_term_kind)kind))
            return false;
    frl_yaml_item success = frl_task_entry(c->root, "success");
    if (!success.key)
        return true;
    frl_expr *held = frl_expr_binary(c, "!=", frl_expr_parse_one_number(c, success), frl_expr_number(c, 0));
    c->task->terms[FRL_SUCCESS].items = FRL_ALLOCATE(c, frl_task_term, 1);
    return !c->failed && add_term(c, FRL_SUCCESS, held, name_metric(c, "", FRL_SUCCESS_METRIC));
}
