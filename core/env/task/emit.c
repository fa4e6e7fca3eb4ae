// Writing programs. An expression is evaluated once, however often it is used, until something is stored.
#include "core/env/task/compiler.h"

#include <math.h>

void frl_begin_phase(frl_task_compiler *c, frl_task_phase phase) {
    c->program = &c->task->programs[phase];
    c->stamp++;
}

static bool make_room(frl_task_compiler *c, frl_task_program *program) {
    if (program->count < program->capacity)
        return true;
    int capacity = 2 * program->capacity + 16;
    frl_instruction *grown = FRL_ALLOCATE(c, frl_instruction, capacity);
    if (!grown)
        return false;
    for (int i = 0; i < program->count; i++)
        grown[i] = program->instructions[i];
    program->instructions = grown;
    program->capacity = capacity;
    return true;
}

bool frl_emit_instruction(frl_task_compiler *c, frl_instruction instruction) {
    const frl_expr *written = instruction.target ? instruction.target : instruction.value;
    if (!frl_count_operation(c, written ? frl_expr_size(written) : 0) || !make_room(c, c->program))
        return false;
    c->program->instructions[c->program->count++] = instruction;
    if (instruction.kind != FRL_DO_EVALUATE)
        c->stamp++;
    return true;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than FRL_MAX_EXPRESSION_DEPTH
bool frl_emit_value(frl_task_compiler *c, frl_expr *value) {
    if (!value)
        return false;
    if (value->numbers || value->stamp == c->stamp)
        return true;
    for (int i = 0; i < value->operand_count; i++)
        if (!frl_emit_value(c, value->operands[i]))
            return false;
    if (value->at < 0) {
        value->at = c->task->register_count;
        c->task->register_count += frl_expr_size(value);
    }
    value->stamp = c->stamp;
    c->program->reads |= value->reads;
    c->program->draws |= value->draws;
    return frl_emit_instruction(c, (frl_instruction){FRL_DO_EVALUATE, .value = value});
}

// The slot's own memory takes anything: a simulation that blows up passes through it.
bool frl_emit_store(frl_task_compiler *c, const frl_expr *target, const frl_expr *value) {
    frl_instruction store = {FRL_DO_STORE, .value = value, .target = target, .least = NAN};
    if (!(target->reads & frl_sources_with(FRL_KEPT))) {
        store.least = target->reads & frl_sources_with(FRL_NONNEGATIVE) ? 0 : -INFINITY;
        store.origin = frl_task_origin(c);
    }
    c->program->writes |= target->reads;
    return !c->failed && frl_emit_instruction(c, store);
}

bool frl_emit_assignment(frl_task_compiler *c, const frl_expr *target, frl_expr *value) {
    return target && frl_emit_value(c, frl_expr_fit(c, value, target->rows, target->cols)) &&
           frl_emit_store(c, target, value);
}
