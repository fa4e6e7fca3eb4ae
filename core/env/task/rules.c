// The parts of a task that change things: `randomize`, `reset`, commands, state and events.
#include "core/env/task/compiler.h"

static bool refresh_for(frl_task_compiler *c, const frl_expr *value) {
    return value && (!(value->reads & frl_sources_with(FRL_DERIVED)) ||
                     frl_emit_instruction(c, (frl_instruction){.kind = FRL_DO_REFRESH}));
}

static frl_expr *parse_target(frl_task_compiler *c, const frl_yaml *key, frl_task_phase phase) {
    frl_expr *target = frl_expr_numeric(c, frl_expr_parse(c, (frl_yaml_item){key, key}));
    if (!target)
        return NULL;
    bool parameter = target->reads & frl_sources_with(FRL_PARAMETER);
    if (target->kind != FRL_EXPR_LOAD || !(parameter || (target->reads & frl_sources_with(FRL_SETTABLE))))
        return frl_refuse(
            c, "this cannot be set; %s",
            phase == FRL_RANDOMIZE
                ? "`randomize` sets parameters such as a body's mass or a geom's friction"
                : "set a joint's pos or vel, an applied_force, a mocap_pos, a command or state");
    if (parameter != (phase == FRL_RANDOMIZE))
        return frl_refuse(c, parameter ? "this is a parameter of the model; set it under `randomize`"
                                       : "this is no parameter of the model; set it under `reset`");
    if (target->source == FRL_SOURCE_GEOM_FRICTION && c->task->fixed_pairs)
        return frl_refuse(c, "with `fixed_pairs` a geom's friction has no effect; remove `fixed_pairs`");
    return target;
}

static bool is_known(frl_task_compiler *c, const frl_expr *expr, frl_task_phase phase) {
    if (expr && phase != FRL_ADVANCE && (expr->reads & frl_sources_with(FRL_LATE)))
        return frl_reject(c, "this has no value until the reset is over, as it uses previous(), rate(), or a "
                             "command or state that reads the simulation");
    return expr != NULL;
}

// Gives the instruction that a new draw starts from; -1 on failure. It puts the target back as it was, or
// draws that are added to it would pile up.
static int begin_draws(frl_task_compiler *c, frl_expr *target) {
    frl_expr *before = frl_expr_join(c, &target, 1); // a register that nothing else writes
    if (!frl_emit_value(c, before))
        return -1;
    int start = c->program->count;
    return frl_emit_store(c, target, before) ? start : -1;
}

static bool compile_assignment(frl_task_compiler *c, frl_yaml_item entry, frl_task_phase phase) {
    frl_expr *target = parse_target(c, entry.key, phase);
    frl_expr *value = frl_expr_parse_entry(c, entry, (const char *[]){"value", "until", NULL});
    if (!is_known(c, target, phase) || !is_known(c, value, phase))
        return false;

    // A reset sees the effects of its earlier assignments. An event sees what the rewards saw.
    frl_yaml_item until = frl_task_entry(entry.value, "until");
    int start = until.key ? begin_draws(c, target) : 0;
    if (start < 0 || (phase != FRL_ADVANCE && !refresh_for(c, value)) ||
        !frl_emit_assignment(c, target, value))
        return false;
    if (!until.key)
        return true;
    if (!value->draws)
        return frl_reject(c, "`until` needs a value that is drawn, or nothing would change");
    const char *origin = frl_task_origin(c);
    frl_expr *condition = frl_expr_parse_one_number(c, until);
    return is_known(c, condition, phase) && refresh_for(c, condition) && frl_emit_value(c, condition) &&
           frl_emit_instruction(
               c, (frl_instruction){FRL_DO_REPEAT_UNLESS, condition, .jump = start, .origin = origin});
}

static bool compile_assignments(frl_task_compiler *c, const frl_yaml *mapping, frl_task_phase phase) {
    for (int i = 0; mapping && i < mapping->count; i++)
        if (!compile_assignment(c, mapping->items[i], phase))
            return false;
    return !c->failed;
}

bool frl_compile_resets(frl_task_compiler *c) {
    frl_begin_phase(c, FRL_RANDOMIZE);
    if (!compile_assignments(c, frl_task_section(c, "randomize"), FRL_RANDOMIZE))
        return false;
    frl_begin_phase(c, FRL_RESET);
    return compile_assignments(c, frl_task_section(c, "reset"), FRL_RESET);
}

// Gives the instruction's number for `end_block`; -1 on failure.
static int begin_block(frl_task_compiler *c, frl_expr *condition) {
    bool emitted = frl_emit_value(c, condition) &&
                   frl_emit_instruction(c, (frl_instruction){FRL_DO_SKIP_UNLESS, .value = condition});
    return emitted ? c->program->count - 1 : -1;
}

static void end_block(frl_task_compiler *c, int begun) {
    c->program->instructions[begun].jump = c->program->count;
    c->stamp++;
}

// Counts down the seconds, and begins a block for the step nearest to their end. The block starts them again.
static int begin_periodic_block(frl_task_compiler *c, frl_yaml_item every) {
    frl_expr *period = frl_expr_parse_one_number(c, every);
    if (period && period->numbers && !(period->numbers[0] > 0))
        frl_compile_error(c, "the period must be more than 0 seconds");
    frl_expr *left = frl_add_variable(c, FRL_SOURCE_VARIABLE, period);
    frl_expr *dt = frl_step_seconds(c);
    if (!frl_emit_assignment(c, left, frl_expr_binary(c, "-", left, dt)))
        return -1;
    int block =
        begin_block(c, frl_expr_binary(c, "<", left, frl_expr_binary(c, "/", dt, frl_expr_number(c, 2))));
    return block >= 0 && frl_emit_assignment(c, left, period) ? block : -1;
}

static bool compile_command(frl_task_compiler *c, const frl_task_name *command) {
    frl_yaml_item every = frl_task_entry(command->entry.value, "every");
    if (!every.key)
        return true;
    int block = begin_periodic_block(c, every);
    if (block < 0)
        return false;
    const frl_variable *variable = (const frl_variable *)c->variables.data;
    while (variable->cell != command->value)
        variable++;
    if (!frl_emit_assignment(c, variable->cell, variable->start))
        return false;
    end_block(c, block);
    return true;
}

// All are computed before any is stored, so their order does not matter.
static bool compile_next_state(frl_task_compiler *c) {
    frl_expr **values = FRL_ALLOCATE(c, frl_expr *, c->name_count);
    for (int i = 0; values && i < c->name_count; i++) {
        const frl_task_name *name = &c->names[i];
        const frl_yaml *next = name->kind == FRL_NAME_STATE ? frl_yaml_find(name->entry.value, "next") : NULL;
        if (!next)
            continue;
        values[i] = frl_expr_parse(c, (frl_yaml_item){name->entry.key, next});
        c->place.node = next;
        if (!frl_emit_value(c, frl_expr_fit(c, values[i], name->value->rows, name->value->cols)))
            return false;
    }
    for (int i = 0; values && i < c->name_count; i++)
        if (values[i] && !frl_emit_store(c, c->names[i].value, values[i]))
            return false;
    return values != NULL;
}

// So that the observation shows bodies where an event has put them.
static bool refresh_if_moved(frl_task_compiler *c, int first) {
    for (int i = first; i < c->program->count; i++) {
        const frl_expr *target = c->program->instructions[i].target;
        if (target && (target->reads & frl_sources_with(FRL_PLACING)))
            return frl_emit_instruction(c, (frl_instruction){.kind = FRL_DO_REFRESH});
    }
    return true;
}

static bool compile_event(frl_task_compiler *c, frl_yaml_item event) {
    frl_blame(c, event);
    if (!frl_check_mapping(c, event.value, (const char *[]){"every", "when", "set", NULL}))
        return false;
    frl_yaml_item every = frl_task_entry(event.value, "every");
    frl_yaml_item when = frl_task_entry(event.value, "when");
    frl_yaml_item set = frl_task_entry(event.value, "set");
    if (!set.key || set.value->kind != FRL_YAML_MAPPING)
        return frl_reject(c, "an event needs `set`, with a `target: value` line for each thing that it sets");

    int period = every.key ? begin_periodic_block(c, every) : 0;
    int condition = when.key ? begin_block(c, frl_expr_parse_one_number(c, when)) : 0;
    int first = c->program->count;
    if (c->failed || !compile_assignments(c, set.value, FRL_ADVANCE) || !refresh_if_moved(c, first))
        return false;
    if (when.key)
        end_block(c, condition);
    if (every.key)
        end_block(c, period);
    return true;
}

bool frl_compile_advance(frl_task_compiler *c) {
    frl_begin_phase(c, FRL_ADVANCE);
    if (!compile_next_state(c))
        return false;
    for (int i = 0; i < c->name_count; i++)
        if (c->names[i].kind == FRL_NAME_COMMAND && !compile_command(c, &c->names[i]))
            return false;
    const frl_yaml *events = frl_task_section(c, "events");
    for (int i = 0; events && i < events->count; i++)
        if (!compile_event(c, events->items[i]))
            return false;
    return !c->failed;
}

bool frl_compile_variables(frl_task_compiler *c) {
    const frl_variable *variables = (const frl_variable *)c->variables.data;
    int count = (int)(c->variables.size / sizeof *variables);
    for (int i = 0; i < count; i++) {
        frl_begin_phase(c,
                        variables[i].cell->source == FRL_SOURCE_VARIABLE ? FRL_START_EARLY : FRL_START_LATE);
        if (!frl_emit_assignment(c, variables[i].cell, variables[i].start))
            return false;
    }

    // All are computed before any is stored, so previous(previous(x)) is two steps old.
    frl_begin_phase(c, FRL_REMEMBER);
    for (int i = 0; i < count; i++)
        if (variables[i].cell->source == FRL_SOURCE_PREVIOUS && !frl_emit_value(c, variables[i].start))
            return false;
    for (int i = 0; i < count; i++)
        if (variables[i].cell->source == FRL_SOURCE_PREVIOUS &&
            !frl_emit_store(c, variables[i].cell, variables[i].start))
            return false;
    return true;
}
