// The `action` key: the action space, and the program that sets the controls.
#include "core/env/task/compiler.h"
#include "core/policy/layout.h"

#include <stdio.h>
#include <string.h>

typedef struct {
    const char *name;
    const char *keys[5];
    bool (*declare)(frl_task_compiler *c, const frl_yaml *section);
    frl_expr *(*controls)(frl_task_compiler *c, const frl_yaml *section);
} action_type;

static bool has_range(frl_task_compiler *c, int actuator) {
    const mjModel *m = c->model;
    const mjtNum *range = m->actuator_ctrlrange + 2 * m->actuator_ctrladr[actuator];
    for (int i = 0; i < m->actuator_ctrlnum[actuator]; i++)
        if (!((float)range[2 * i] < (float)range[2 * i + 1]))
            return frl_reject(c, "%s has no control range; give it a ctrlrange in the model",
                              frl_describe_part(m, mjOBJ_ACTUATOR, actuator).text);
    return true;
}

static bool all_have_ranges(frl_task_compiler *c) {
    for (int actuator = 0; actuator < c->model->nactuator; actuator++)
        if (!has_range(c, actuator))
            return false;
    return true;
}

static void declare_unit_box(frl_task_compiler *c, int size) {
    frl_action_space *space = &c->task->spaces.action;
    *space = (frl_action_space){.kind = FRL_ACTION_BOX, .size = size};
    for (int i = 0; i < size; i++) {
        space->low[i] = -1;
        space->high[i] = 1;
    }
}

// Each control has its actuator's name, or else that of the joint that it drives.
static bool name_after_actuators(frl_task_compiler *c) {
    enum { NAME_BYTES = FRL_MAX_PART_NAME_BYTES };
    const mjModel *m = c->model;
    const char **names = FRL_ALLOCATE(c, const char *, m->nu);
    char *texts = FRL_ALLOCATE(c, char, NAME_BYTES * m->nu);
    if (!names || !texts)
        return false;
    for (int actuator = 0; actuator < m->nactuator; actuator++) {
        int joint = frl_mujoco_driven_joint(m, actuator);
        const char *name = mj_id2name(m, mjOBJ_ACTUATOR, actuator);
        name = name || joint < 0 ? name : mj_id2name(m, mjOBJ_JOINT, joint);
        for (int i = 0; i < m->actuator_ctrlnum[actuator]; i++) {
            int control = m->actuator_ctrladr[actuator] + i;
            char *text = texts + NAME_BYTES * control;
            snprintf(text, NAME_BYTES, "%.64s_%d", name ? name : "control", name ? i : control);
            names[control] = name && m->actuator_ctrlnum[actuator] == 1 ? name : text;
        }
    }
    frl_spaces_name_actions(&c->task->spaces, names);
    return true;
}

static bool declare_direct(frl_task_compiler *c, const frl_yaml *section) {
    (void)section;
    frl_action_space *space = &c->task->spaces.action;
    declare_unit_box(c, (int)c->model->nu);
    for (int i = 0; i < space->size; i++) {
        space->low[i] = (float)c->model->actuator_ctrlrange[2 * i];
        space->high[i] = (float)c->model->actuator_ctrlrange[2 * i + 1];
    }
    return all_have_ranges(c) && name_after_actuators(c);
}

static frl_expr *direct_controls(frl_task_compiler *c, const frl_yaml *section) {
    (void)section;
    return c->action;
}

static bool is_motor(const mjModel *m, int actuator) {
    return m->actuator_gaintype[actuator] == mjGAIN_FIXED && m->actuator_biastype[actuator] == mjBIAS_NONE &&
           m->actuator_dyntype[actuator] != mjDYN_INTEGRATOR;
}

static bool declare_position(frl_task_compiler *c, const frl_yaml *section) {
    const mjModel *m = c->model;
    bool own_gains = frl_yaml_find(section, "kp") || frl_yaml_find(section, "kd");
    for (int i = 0; i < m->nactuator; i++) {
        frl_yaml_description actuator = frl_describe_part(m, mjOBJ_ACTUATOR, i);
        bool servo = frl_mujoco_is_position_servo(m, i);
        if (frl_mujoco_driven_joint(m, i) < 0 || m->actuator_ctrlnum[i] != 1 || !(servo || is_motor(m, i)))
            return frl_reject(
                c, "%s is no <position> or <motor> on a hinge or a slide joint; use `type: expression`",
                actuator.text);
        if (servo && own_gains)
            return frl_reject(c,
                              "%s is a <position> actuator, whose gains are in the model; remove kp and kd, "
                              "or use `type: expression` for a mixture",
                              actuator.text);
        if (!servo && !own_gains)
            return frl_reject(c, "%s is a <motor>, so position targets need the gains kp and kd",
                              actuator.text);
        if (!servo && !has_range(c, i))
            return false;
    }
    declare_unit_box(c, (int)m->nu);
    return name_after_actuators(c);
}

static frl_expr *parse_required(frl_task_compiler *c, const frl_yaml *section, const char *key) {
    frl_yaml_item entry = frl_task_entry(section, key);
    frl_blame(c, frl_task_entry(c->root, "action"));
    return entry.key ? frl_expr_parse(c, entry) : frl_refuse(c, "`%s` is missing", key);
}

static frl_expr *parse_for_each_control(frl_task_compiler *c, const frl_yaml *section, const char *key) {
    return frl_expr_fit(c, parse_required(c, section, key), 1, (int)c->model->nu);
}

// A control for each unit of the joint's position, or of its torque. These are the model's own values, so a
// randomised gain or gear is an error that the policy must bear.
static frl_expr *control_units(frl_task_compiler *c, bool torque) {
    const mjModel *m = c->model;
    double *units = FRL_ALLOCATE(c, double, m->nu);
    for (int i = 0; units && i < m->nu; i++) {
        double gear = m->actuator_gear[6 * m->actuator_outadr[i]];
        units[i] = torque ? 1 / (gear * m->actuator_gainprm[mjNGAIN * i]) : gear;
    }
    return frl_expr_constant(c, units, (int)m->nu);
}

static frl_expr *position_controls(frl_task_compiler *c, const frl_yaml *section) {
    const frl_expr *actuators = frl_pick_parts(c, mjOBJ_ACTUATOR, NULL, 0);
    frl_expr *offset = frl_expr_binary(c, "*", parse_for_each_control(c, section, "scale"), c->action);
    frl_expr *target = frl_expr_binary(c, "+", frl_expr_field(c, actuators, "default_pos"), offset);
    if (frl_mujoco_is_position_servo(c->model, 0))
        return frl_expr_binary(c, "*", target, control_units(c, false));

    frl_expr *miss = frl_expr_binary(c, "-", target, frl_expr_field(c, actuators, "pos"));
    frl_expr *spring = frl_expr_binary(c, "*", parse_for_each_control(c, section, "kp"), miss);
    frl_expr *speed = frl_expr_field(c, actuators, "vel");
    frl_expr *damper = frl_expr_binary(c, "*", parse_for_each_control(c, section, "kd"), speed);
    return frl_expr_binary(c, "*", frl_expr_binary(c, "-", spring, damper), control_units(c, true));
}

static bool declare_expression(frl_task_compiler *c, const frl_yaml *section) {
    int size = 0;
    if (!all_have_ranges(c) ||
        !frl_whole_constant(c, parse_required(c, section, "size"), "the size", 1, FRL_MAX_ACTION_SIZE, &size))
        return false;
    declare_unit_box(c, size);
    return true;
}

static frl_expr *expression_controls(frl_task_compiler *c, const frl_yaml *section) {
    return parse_for_each_control(c, section, "control");
}

static const action_type TYPES[] = {
    {"control", {"type"}, declare_direct, direct_controls},
    {"position", {"type", "scale", "kp", "kd"}, declare_position, position_controls},
    {"expression", {"type", "size", "control"}, declare_expression, expression_controls},
};

// Leaves the blame on the `action` key, or without one on `model`.
static const action_type *find_type(frl_task_compiler *c, const frl_yaml **section) {
    frl_blame(c, frl_task_entry(c->root, "model"));
    *section = frl_task_section(c, "action");
    if (!*section || (*section)->count == 0)
        return c->failed ? NULL : &TYPES[0];
    frl_yaml_item type = frl_task_entry(*section, "type");
    if (!type.key) {
        frl_check_mapping(c, *section,
                          (const char *[]){"type", "scale", "kp", "kd", "size", "control", NULL});
        return frl_refuse(c, "`type` is missing; it is control, position or expression");
    }
    frl_candidates candidates = {.nearest.typed = type.value->text};
    for (size_t i = 0; i < FRL_COUNT(TYPES); i++) {
        if (strcmp(TYPES[i].name, type.value->text) == 0)
            return frl_check_mapping(c, *section, TYPES[i].keys) ? &TYPES[i] : NULL;
        frl_offer_candidate(&candidates, TYPES[i].name);
    }
    c->place.node = type.key;
    return frl_refuse_unknown(c, "type", &candidates);
}

bool frl_declare_action(frl_task_compiler *c) {
    const frl_yaml *section = NULL;
    const action_type *type = find_type(c, &section);
    if (c->model->nu < 1 || c->model->nu > FRL_MAX_ACTION_SIZE)
        return frl_reject(c, "the model's actuators have %d controls; the range is 1 to %d",
                          (int)c->model->nu, FRL_MAX_ACTION_SIZE);
    if (!type || !type->declare(c, section))
        return false;
    c->task->action_at = c->task->memory_size;
    c->action = frl_expr_new_cell(c, FRL_SOURCE_MEMORY, 1, c->task->spaces.action.size);
    return c->action != NULL;
}

bool frl_compile_control(frl_task_compiler *c) {
    const frl_yaml *section = NULL;
    const action_type *type = find_type(c, &section);
    frl_task_place place = c->place;
    frl_expr *controls = type ? type->controls(c, section) : NULL;
    c->place = place;
    frl_begin_phase(c, FRL_CONTROL);
    return frl_emit_assignment(c, frl_expr_load(c, FRL_SOURCE_CTRL, 0, 1, (int)c->model->nu), controls);
}
