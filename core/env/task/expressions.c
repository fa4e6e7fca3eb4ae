// Building expressions: shapes are checked, and what reads only constants is folded into one.
#include "core/base/number.h"
#include "core/env/task/compiler.h"

#include <math.h>

static bool count_numbers(frl_task_compiler *c, int64_t count) {
    c->numbers += count;
    return c->numbers <= FRL_MAX_TASK_NUMBERS ||
           frl_reject(c, "the task's expressions hold more than the limit of %d numbers",
                      FRL_MAX_TASK_NUMBERS);
}

void *frl_task_allocate(frl_task_compiler *c, int64_t count, size_t item_bytes) {
    if (c->failed || !count_numbers(c, count))
        return NULL;
    void *items = frl_arena_alloc(&c->task->arena, (size_t)count, item_bytes);
    return items ? items : frl_refuse_no_memory(c);
}

bool frl_count_operation(frl_task_compiler *c, int64_t numbers) {
    if (++c->operations > FRL_MAX_TASK_OPERATIONS)
        return frl_reject(c, "the task has more than the limit of %d operations", FRL_MAX_TASK_OPERATIONS);
    return count_numbers(c, numbers);
}

frl_expr *frl_expr_new(frl_task_compiler *c, frl_expr_kind kind, int rows, int cols) {
    frl_expr *expr = frl_count_operation(c, (int64_t)rows * cols) ? FRL_ALLOCATE(c, frl_expr, 1) : NULL;
    if (expr) // a single column is a vector
        *expr =
            (frl_expr){.kind = kind, .rows = cols == 1 ? 1 : rows, .cols = cols == 1 ? rows : cols, .at = -1};
    return expr;
}

frl_expr *frl_expr_constant(frl_task_compiler *c, const double *numbers, int count) {
    frl_expr *expr = numbers ? frl_expr_new(c, FRL_EXPR_CONSTANT, 1, count) : NULL;
    if (expr)
        expr->numbers = numbers;
    return expr;
}

frl_expr *frl_expr_number(frl_task_compiler *c, double number) {
    double *kept = FRL_ALLOCATE(c, double, 1);
    if (kept)
        *kept = number;
    return frl_expr_constant(c, kept, 1);
}

frl_expr *frl_expr_load(frl_task_compiler *c, frl_source source, int first, int rows, int cols) {
    frl_expr *expr = frl_expr_new(c, FRL_EXPR_LOAD, rows, cols);
    int *indices = expr ? FRL_ALLOCATE(c, int, frl_expr_size(expr)) : NULL;
    if (!indices)
        return NULL;
    for (int i = 0; i < rows * cols; i++)
        indices[i] = first + i;
    expr->indices = indices;
    expr->source = source;
    expr->reads = FRL_ONLY(source);
    return expr;
}

frl_expr *frl_expr_new_cell(frl_task_compiler *c, frl_source source, int rows, int cols) {
    frl_expr *cell = frl_expr_load(c, source, c->task->memory_size, rows, cols);
    if (cell)
        c->task->memory_size += rows * cols;
    return cell;
}

static frl_expr *fold(frl_task_compiler *c, frl_expr *expr) {
    double *numbers = FRL_ALLOCATE(c, double, frl_expr_size(expr));
    if (!numbers)
        return NULL;
    frl_expr_evaluate(expr, &(frl_task_machine){0}, numbers);
    *expr = (frl_expr){.kind = FRL_EXPR_CONSTANT, .rows = expr->rows, .cols = expr->cols, .numbers = numbers};
    return expr;
}

// Gives a new expression its operands.
static frl_expr *connect(frl_task_compiler *c, frl_expr *expr, frl_expr *const *operands, int count) {
    expr->operands = FRL_ALLOCATE(c, frl_expr *, count);
    if (!expr->operands)
        return NULL;
    expr->operand_count = count;
    for (int i = 0; i < count; i++) {
        expr->operands[i] = operands[i];
        expr->reads |= operands[i]->reads;
        expr->draws |= operands[i]->draws;
        expr->depth = FRL_MAX(expr->depth, operands[i]->depth + 1);
    }
    if (expr->depth > FRL_MAX_EXPRESSION_DEPTH)
        return frl_refuse(c, "more than the limit of %d operations in a row; use vectors and sum()",
                          FRL_MAX_EXPRESSION_DEPTH);
    return expr->reads || expr->draws ? expr : fold(c, expr);
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than FRL_MAX_EXPRESSION_DEPTH
static bool stretch(frl_task_compiler *c, frl_expr *expr, int rows, int cols) {
    if (!expr->stretches)
        return true;
    expr->stretches = false;
    expr->rows = rows;
    expr->cols = cols;
    for (int i = 0; i < expr->operand_count; i++)
        if (!stretch(c, expr->operands[i], rows, cols))
            return false;
    return count_numbers(c, (int64_t)rows * cols);
}

static bool holds_numbers(frl_task_compiler *c, const frl_expr *expr) {
    if (expr && expr->kind == FRL_EXPR_TEXT)
        return frl_reject(c, "\"%.80s\" is a name in quotes, and no number; use it as in body(\"%.80s\").pos",
                          expr->text, expr->text);
    if (expr && expr->kind == FRL_EXPR_PARTS)
        return frl_reject(c, "a %s is no number; take one of its fields, as in %s(...).%s",
                          mju_type2Str(expr->parts.type), mju_type2Str(expr->parts.type),
                          expr->parts.type == mjOBJ_PAIR     ? "friction"
                          : expr->parts.type == mjOBJ_TENDON ? "length"
                                                             : "pos");
    return expr != NULL;
}

frl_expr *frl_expr_numeric(frl_task_compiler *c, frl_expr *expr) {
    return holds_numbers(c, expr) && stretch(c, expr, 1, 1) ? expr : NULL;
}

static bool repeats_to(const frl_expr *expr, int rows, int cols) {
    return frl_expr_size(expr) == 1 || (expr->cols == cols && (expr->rows == 1 || expr->rows == rows));
}

frl_expr *frl_expr_fit(frl_task_compiler *c, frl_expr *expr, int rows, int cols) {
    if (!holds_numbers(c, expr) || !stretch(c, expr, rows, cols))
        return NULL;
    if (!repeats_to(expr, rows, cols))
        return frl_refuse(c, "expected %s, not %s",
                          frl_describe_shape(&(frl_expr){.rows = rows, .cols = cols}).text,
                          frl_describe_shape(expr).text);
    return expr;
}

bool frl_whole_constant(frl_task_compiler *c, frl_expr *expr, const char *what, int low, int high,
                        int *value) {
    if (!frl_expr_numeric(c, expr))
        return false;
    if (!expr->numbers || frl_expr_size(expr) != 1)
        return frl_reject(c, "%s must be one constant number", what);
    double number = expr->numbers[0];
    if (!(number >= low && number <= high) || number != floor(number))
        return frl_reject(c, "%s is %s; it must be a whole number from %d to %d", what,
                          frl_number_format(number).text, low, high);
    *value = (int)number;
    return true;
}

frl_expr *frl_expr_gather(frl_task_compiler *c, frl_expr *from, const int *indices, int rows, int cols) {
    frl_expr *expr =
        indices && frl_expr_numeric(c, from) ? frl_expr_new(c, FRL_EXPR_GATHER, rows, cols) : NULL;
    if (!expr)
        return NULL;
    expr->indices = indices;
    if (from->kind != FRL_EXPR_LOAD)
        return connect(c, expr, &from, 1);

    // Part of a load is a load, so it can be assigned to.
    int *composed = FRL_ALLOCATE(c, int, frl_expr_size(expr));
    if (!composed)
        return NULL;
    for (int i = 0; i < rows * cols; i++)
        composed[i] = from->indices[indices[i]];
    expr->kind = FRL_EXPR_LOAD;
    expr->indices = composed;
    expr->source = from->source;
    expr->negated = from->negated;
    expr->reads = from->reads;
    return expr;
}

frl_expr *frl_expr_join(frl_task_compiler *c, frl_expr *const *operands, int count) {
    int64_t size = 0;
    for (int i = 0; i < count; i++) {
        if (!frl_expr_numeric(c, operands[i]))
            return NULL;
        size += frl_expr_size(operands[i]);
    }
    if (count == 0)
        return frl_refuse(c, "a vector needs at least one number");
    frl_expr *expr = frl_expr_new(c, FRL_EXPR_JOIN, 1, (int)FRL_MIN(size, FRL_MAX_TASK_NUMBERS + 1));
    return expr ? connect(c, expr, operands, count) : NULL;
}

static frl_expr *refuse_shapes(frl_task_compiler *c, const frl_operation *operation, const frl_expr *a,
                               const frl_expr *b) {
    return frl_refuse(c, "\"%s\" cannot combine %s with %s", operation->name, frl_describe_shape(a).text,
                      frl_describe_shape(b).text);
}

static frl_expr *shape_by_elements(frl_task_compiler *c, const frl_operation *operation,
                                   frl_expr *const *operands) {
    const frl_expr *widest = operands[0];
    bool stretches = operation->draw != NULL;
    for (int i = 0; i < operation->arity; i++) {
        widest = frl_expr_size(operands[i]) > frl_expr_size(widest) ? operands[i] : widest;
        stretches |= operands[i]->stretches;
    }
    bool single = frl_expr_size(widest) == 1;
    for (int i = 0; i < operation->arity && !single; i++) {
        if (!stretch(c, operands[i], widest->rows, widest->cols))
            return NULL;
        if (!repeats_to(operands[i], widest->rows, widest->cols))
            return operands[0] == widest ? refuse_shapes(c, operation, widest, operands[i])
                                         : refuse_shapes(c, operation, operands[i], widest);
    }
    frl_expr *expr = frl_expr_new(c, FRL_EXPR_APPLY, widest->rows, widest->cols);
    if (expr)
        expr->stretches = single && stretches;
    return expr;
}

static frl_expr *shape_by_rows(frl_task_compiler *c, const frl_operation *operation,
                               frl_expr *const *operands) {
    const frl_expr *a = operands[0];
    const frl_expr *b = operands[operation->arity - 1];
    for (int i = 0; i < operation->arity; i++) {
        int width = operation->widths[i];
        if (!width && operands[i]->stretches && FRL_MAX(a->cols, b->cols) == 1)
            return frl_refuse(c, "%s() needs a vector; give the draw a count, as in normal(0, 1, 3)",
                              operation->name);
        if (!stretch(c, operands[i], 1, width ? width : FRL_MAX(a->cols, b->cols)))
            return NULL;
        if (width && operands[i]->cols != width)
            return frl_refuse(c, "argument %d of %s() must be a vector of %d, not %s", i + 1, operation->name,
                              width, frl_describe_shape(operands[i]).text);
    }
    if ((!operation->widths[0] && a->cols != b->cols) || (a->rows != b->rows && a->rows > 1 && b->rows > 1))
        return refuse_shapes(c, operation, a, b);
    return frl_expr_new(c, FRL_EXPR_APPLY, FRL_MAX(a->rows, b->rows),
                        operation->out_width ? operation->out_width : a->cols);
}

frl_expr *frl_expr_operate(frl_task_compiler *c, const frl_operation *operation, frl_expr *const *operands) {
    for (int i = 0; i < operation->arity; i++)
        if (!holds_numbers(c, operands[i]))
            return NULL;
    frl_expr *expr = NULL;
    if (operation->whole)
        expr = frl_expr_numeric(c, operands[0]) ? frl_expr_new(c, FRL_EXPR_APPLY, 1, 1) : NULL;
    else
        expr = (operation->row ? shape_by_rows : shape_by_elements)(c, operation, operands);
    if (!expr)
        return NULL;
    expr->operation = operation;
    expr->draws = operation->draw != NULL;
    return connect(c, expr, operands, operation->arity);
}

frl_expr *frl_expr_unary(frl_task_compiler *c, const char *name, frl_expr *a) {
    return frl_expr_operate(c, frl_operation_find(name, 1), (frl_expr *[FRL_MAX_OPERANDS]){a});
}

frl_expr *frl_expr_binary(frl_task_compiler *c, const char *name, frl_expr *a, frl_expr *b) {
    return frl_expr_operate(c, frl_operation_find(name, 2), (frl_expr *[FRL_MAX_OPERANDS]){a, b});
}
