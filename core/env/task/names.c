// The names in expressions: the file's own, and those that every task has.
#include "core/env/task/compiler.h"

#include <math.h>
#include <string.h>

static const char *const SECTIONS[] = {[FRL_NAME_CONSTANT] = "constants",
                                       [FRL_NAME_DEFINITION] = "define",
                                       [FRL_NAME_COMMAND] = "commands",
                                       [FRL_NAME_STATE] = "state"};

static frl_task_name *find(const frl_task_compiler *c, const char *name) {
    for (int i = 0; i < c->name_count; i++)
        if (strcmp(c->names[i].entry.key->text, name) == 0)
            return &c->names[i];
    return NULL;
}

static bool declare(frl_task_compiler *c, frl_task_name_kind kind, frl_yaml_item entry) {
    frl_blame(c, entry);
    const frl_task_name *earlier = find(c, entry.key->text);
    if (earlier)
        return frl_reject(c, "this name is also under `%s`, on line %d; rename one", SECTIONS[earlier->kind],
                          earlier->entry.key->line);
    if (!frl_is_free_name(entry.key->text))
        return frl_reject(c, "a name has letters, digits and _, starts with no digit, and is none of "
                             "and, or, not, if and else");
    c->names[c->name_count++] = (frl_task_name){.kind = kind, .entry = entry};
    return true;
}

static bool check_kwargs(frl_task_compiler *c) {
    c->place = (frl_task_place){.node = c->kwargs};
    if (!frl_check_mapping(c, c->kwargs, NULL))
        return false;
    for (int i = 0; i < c->kwargs->count; i++) {
        frl_candidates candidates = {.nearest.typed = c->kwargs->items[i].key->text};
        const frl_task_name *name = find(c, candidates.nearest.typed);
        if (name && name->kind == FRL_NAME_CONSTANT)
            continue;
        for (int j = 0; j < c->name_count && c->names[j].kind == FRL_NAME_CONSTANT; j++)
            frl_offer_candidate(&candidates, c->names[j].entry.key->text);
        c->place.key = c->file->name;
        return frl_refuse_unknown(c, "constant", &candidates);
    }
    return true;
}

bool frl_declare_names(frl_task_compiler *c) {
    c->names = FRL_ALLOCATE(c, frl_task_name, FRL_COUNT(SECTIONS) * FRL_MAX_YAML_KEYS);
    for (size_t kind = 0; c->names && kind < FRL_COUNT(SECTIONS); kind++) {
        const frl_yaml *section = frl_task_section(c, SECTIONS[kind]);
        for (int i = 0; section && i < section->count; i++)
            if (!declare(c, (frl_task_name_kind)kind, section->items[i]))
                return false;
    }
    return !c->failed && (!c->kwargs || check_kwargs(c));
}

frl_expr *frl_add_variable(frl_task_compiler *c, frl_source source, frl_expr *start) {
    if (!frl_expr_numeric(c, start))
        return NULL;
    frl_source_set known_early = FRL_ONLY(FRL_SOURCE_MEMORY) | FRL_ONLY(FRL_SOURCE_VARIABLE);
    if (source == FRL_SOURCE_VARIABLE && (start->reads & ~known_early))
        source = FRL_SOURCE_LATE_VARIABLE;
    frl_variable variable = {frl_expr_new_cell(c, source, start->rows, start->cols), start};
    if (variable.cell)
        frl_buffer_append(&c->variables, &variable, sizeof variable);
    return c->variables.failed ? frl_refuse_no_memory(c) : variable.cell;
}

// NOLINTBEGIN(misc-no-recursion): through the parser, which stops at FRL_MAX_EXPRESSION_NESTING

frl_expr *frl_expr_parse_entry(frl_task_compiler *c, frl_yaml_item entry, const char *const *keys) {
    if (entry.value->kind != FRL_YAML_MAPPING)
        return frl_expr_parse(c, entry);
    frl_blame(c, entry);
    if (!frl_check_mapping(c, entry.value, keys))
        return NULL;
    frl_yaml_item main = frl_task_entry(entry.value, keys[0]);
    if (!main.key)
        return frl_refuse(c, "`%s` is missing", keys[0]);
    return frl_expr_parse(c, (frl_yaml_item){entry.key, main.value});
}

static frl_expr *parse_constant(frl_task_compiler *c, frl_yaml_item entry) {
    bool flag = false;
    frl_blame(c, entry);
    if (frl_yaml_bool(entry.value, &flag) && !find(c, entry.value->text))
        return frl_expr_number(c, flag);
    frl_expr *value = frl_expr_numeric(c, frl_expr_parse(c, entry));
    if (value && !value->numbers)
        return frl_refuse(c, "a constant cannot %s; put it under `%s`", value->draws ? "be drawn" : "change",
                          value->draws ? "state" : "define");
    return value;
}

static frl_expr *compile_constant(frl_task_compiler *c, frl_yaml_item entry) {
    frl_expr *own = parse_constant(c, entry);
    frl_yaml_item override = frl_task_entry(c->kwargs, entry.key->text);
    if (!own || !override.key)
        return own;
    frl_expr *given = parse_constant(c, override);
    if (given && (given->rows != own->rows || given->cols != own->cols))
        return frl_refuse(c, "expected %s, as in %s, not %s", frl_describe_shape(own).text, c->file->name,
                          frl_describe_shape(given).text);
    return given;
}

static frl_expr *compile_definition(frl_task_compiler *c, frl_yaml_item entry) {
    frl_expr *value = frl_expr_parse(c, entry);
    if (value && value->draws)
        return frl_refuse(c, "a definition cannot draw; put it under `state` to draw once for each episode");
    return value;
}

static frl_expr *compile_name(frl_task_compiler *c, frl_task_name *name) {
    static const char *const command_keys[] = {"value", "every", NULL};
    static const char *const state_keys[] = {"start", "next", NULL};
    if (name->begun)
        return name->value ? name->value : frl_refuse(c, "\"%s\" depends on itself", name->entry.key->text);
    name->begun = true;
    frl_task_place place = c->place;
    const char *const *keys = name->kind == FRL_NAME_COMMAND ? command_keys : state_keys;
    if (name->kind == FRL_NAME_CONSTANT)
        name->value = compile_constant(c, name->entry);
    else if (name->kind == FRL_NAME_DEFINITION)
        name->value = compile_definition(c, name->entry);
    else
        name->value = frl_add_variable(c, FRL_SOURCE_VARIABLE, frl_expr_parse_entry(c, name->entry, keys));
    c->place = place;
    return name->value;
}

// NOLINTEND(misc-no-recursion)

bool frl_compile_names(frl_task_compiler *c) {
    for (int i = 0; i < c->name_count; i++)
        if (!compile_name(c, &c->names[i]))
            return false;
    return true;
}

frl_expr *frl_step_seconds(frl_task_compiler *c) {
    if (c->task->frame_skip == 0)
        return frl_refuse(c, "frame_skip cannot depend on dt, which follows from it; use timestep");
    return frl_expr_number(c, c->model->opt.timestep * c->task->frame_skip);
}

static frl_expr *read_action(frl_task_compiler *c) {
    return c->action ? c->action : frl_refuse(c, "the action has no size yet; this must be a constant");
}

static frl_expr *read_step(frl_task_compiler *c) {
    return frl_expr_load(c, FRL_SOURCE_MEMORY, FRL_MEMORY_STEP, 1, 1);
}

static frl_expr *read_time(frl_task_compiler *c) {
    return frl_expr_binary(c, "*", read_step(c), frl_step_seconds(c));
}

static frl_expr *read_timestep(frl_task_compiler *c) {
    return frl_expr_number(c, c->model->opt.timestep);
}

static frl_expr *read_terminated(frl_task_compiler *c) {
    return frl_expr_load(c, FRL_SOURCE_MEMORY, FRL_MEMORY_TERMINATED, 1, 1);
}

// Made by a function, or an array with rows of some width, or a number.
typedef struct {
    const char *name;
    frl_expr *(*make)(frl_task_compiler *c);
    frl_source source;
    int width;
    double number;
} given_name;

static const given_name GIVEN[] = {
    {"action", .make = read_action},
    {"terminated", .make = read_terminated},
    {"dt", .make = frl_step_seconds},
    {"timestep", .make = read_timestep},
    {"time", .make = read_time},
    {"step", .make = read_step},
    {"qpos", .source = FRL_SOURCE_QPOS, .width = 1},
    {"qvel", .source = FRL_SOURCE_QVEL, .width = 1},
    {"qacc", .source = FRL_SOURCE_QACC, .width = 1},
    {"act", .source = FRL_SOURCE_ACT, .width = 1},
    {"ctrl", .source = FRL_SOURCE_CTRL, .width = 1},
    {"qfrc_actuator", .source = FRL_SOURCE_QFRC_ACTUATOR, .width = 1},
    {"qfrc_constraint", .source = FRL_SOURCE_QFRC_CONSTRAINT, .width = 1},
    {"sensordata", .source = FRL_SOURCE_SENSORS, .width = 1},
    {"cinert", .source = FRL_SOURCE_CINERT, .width = 10},
    {"cvel", .source = FRL_SOURCE_CVEL, .width = 6},
    {"cfrc_ext", .source = FRL_SOURCE_CFRC_EXT, .width = 6},
    {"gravity", .source = FRL_SOURCE_GRAVITY, .width = 1},
    {"pi", .number = M_PI},
    {"inf", .number = INFINITY},
    {"true", .number = 1},
    {"false", .number = 0},
    {"True", .number = 1},
    {"False", .number = 0},
    {"TRUE", .number = 1},
    {"FALSE", .number = 0},
};

static frl_expr *read_given(frl_task_compiler *c, const given_name *given) {
    if (given->make)
        return given->make(c);
    if (!given->width)
        return frl_expr_number(c, given->number);
    int length = frl_source_length(c->model, given->source);
    if (length == 0)
        return frl_refuse(c, "the model's %s is empty", given->name);
    return frl_expr_load(c, given->source, 0, length / given->width, given->width);
}

frl_expr *frl_expr_look_up(frl_task_compiler *c, const char *name) { // NOLINT(misc-no-recursion): as above
    frl_task_name *own = find(c, name);
    if (own)
        return compile_name(c, own);
    for (size_t i = 0; i < FRL_COUNT(GIVEN); i++)
        if (strcmp(GIVEN[i].name, name) == 0)
            return read_given(c, &GIVEN[i]);

    static const mjtObj types[] = {mjOBJ_BODY,   mjOBJ_JOINT, mjOBJ_SITE,
                                   mjOBJ_SENSOR, mjOBJ_GEOM,  mjOBJ_ACTUATOR};
    for (size_t i = 0; i < FRL_COUNT(types); i++)
        if (mj_name2id(c->model, types[i], name) >= 0)
            return frl_refuse(c, "unknown name \"%s\"; did you mean %s(\"%s\")?", name,
                              mju_type2Str(types[i]), name);
    frl_candidates candidates = {.nearest.typed = name};
    for (int i = 0; i < c->name_count; i++)
        frl_offer_candidate(&candidates, c->names[i].entry.key->text);
    for (size_t i = 0; i < FRL_COUNT(GIVEN); i++)
        frl_offer_candidate(&candidates, GIVEN[i].name);
    return frl_refuse_unknown(c, "name", &candidates);
}
