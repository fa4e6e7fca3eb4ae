#include "core/env/task/program.h"

#include "core/base/limits.h"
#include "core/base/number.h"

#include <math.h>
#include <string.h>

// A shorter operand starts again at its end, which repeats a number, or a vector for each row.
typedef struct {
    const double *first, *at, *end;
} cycle;

static cycle cycle_over(const frl_expr *expr, const frl_task_machine *machine) {
    const double *first = frl_expr_value(expr, machine);
    return (cycle){first, first, first + frl_expr_size(expr)};
}

static const double *take(cycle *c, int count) {
    const double *taken = c->at;
    c->at = taken + count == c->end ? c->first : taken + count;
    return taken;
}

static void apply_to_elements(const frl_expr *expr, const frl_task_machine *machine, double *out) {
    const frl_operation *operation = expr->operation;
    int count = expr->operand_count;
    cycle operands[FRL_MAX_OPERANDS];
    for (int i = 0; i < count; i++)
        operands[i] = cycle_over(expr->operands[i], machine);
    for (const double *end = out + frl_expr_size(expr); out < end; out++) {
        double x[FRL_MAX_OPERANDS];
        for (int i = 0; i < count; i++)
            x[i] = *take(&operands[i], 1);
        *out = operation->each ? operation->each(x) : operation->draw(machine->rng, x);
    }
}

static void apply_to_rows(const frl_expr *expr, const frl_task_machine *machine, double *out) {
    const frl_expr *a = expr->operands[0];
    const frl_expr *b = expr->operands[expr->operand_count - 1];
    cycle a_rows = cycle_over(a, machine);
    cycle b_rows = cycle_over(b, machine);
    int width = expr->operation->out_width ? expr->operation->out_width : a->cols;
    for (const double *end = out + frl_expr_size(expr); out < end; out += width)
        expr->operation->row(take(&a_rows, a->cols), take(&b_rows, b->cols), a->cols, out);
}

static void gather(const frl_expr *expr, const double *from, double *out) {
    int size = frl_expr_size(expr);
    for (int i = 0; i < size; i++)
        out[i] = from[expr->indices[i]];
    for (int i = 0; expr->negated && i < size; i++)
        out[i] = -out[i];
}

void frl_expr_evaluate(const frl_expr *expr, const frl_task_machine *machine, double *out) {
    frl_expr *const *operands = expr->operands;
    if (expr->kind == FRL_EXPR_LOAD)
        gather(expr, machine->arrays[expr->source], out);
    else if (expr->kind == FRL_EXPR_GATHER)
        gather(expr, frl_expr_value(operands[0], machine), out);
    else if (expr->kind == FRL_EXPR_JOIN)
        for (int i = 0; i < expr->operand_count; out += frl_expr_size(operands[i++]))
            memcpy(out, frl_expr_value(operands[i], machine), frl_expr_size(operands[i]) * sizeof *out);
    else if (expr->operation->whole)
        *out = expr->operation->whole(frl_expr_value(operands[0], machine), frl_expr_size(operands[0]));
    else if (expr->operation->row)
        apply_to_rows(expr, machine, out);
    else
        apply_to_elements(expr, machine, out);
}

static bool store(const frl_instruction *instruction, const frl_task_machine *machine, frl_error *error) {
    const frl_expr *target = instruction->target;
    double *array = machine->arrays[target->source];
    cycle values = cycle_over(instruction->value, machine);
    for (int i = 0; i < frl_expr_size(target); i++) {
        double value = *take(&values, 1);
        if (!isnan(instruction->least) && !(isfinite(value) && value >= instruction->least))
            return frl_fail(error, FRL_ENV_FAILED, "%s: element %d came to %s; it must be finite%s",
                            instruction->origin, i, frl_number_format(value).text,
                            instruction->least == 0 ? " and not negative" : "");
        array[target->indices[i]] = target->negated ? -value : value;
    }
    return true;
}

bool frl_task_program_run(const frl_task_program *program, frl_task_machine *machine, frl_error *error) {
    int draws = 0;
    for (int next = 0; next < program->count;) {
        const frl_instruction *instruction = &program->instructions[next++];
        const frl_expr *value = instruction->value;
        switch (instruction->kind) {
        case FRL_DO_EVALUATE: frl_expr_evaluate(value, machine, machine->registers + value->at); break;
        case FRL_DO_STORE:
            if (!store(instruction, machine, error))
                return false;
            break;
        case FRL_DO_SKIP_UNLESS:
            if (*frl_expr_value(value, machine) == 0)
                next = instruction->jump;
            break;
        case FRL_DO_REPEAT_UNLESS:
            draws = *frl_expr_value(value, machine) == 0 ? draws + 1 : 0;
            if (draws == FRL_MAX_TASK_DRAWS)
                return frl_fail(error, FRL_ENV_FAILED,
                                "%s: `until` held for none of %d draws; make it easier to meet",
                                instruction->origin, draws);
            next = draws ? instruction->jump : next;
            break;
        case FRL_DO_REFRESH: machine->refresh(machine); break;
        }
    }
    return true;
}
