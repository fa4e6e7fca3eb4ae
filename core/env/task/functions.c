// Calls. Most are rows of operations.c; those that need the compiler are here.
#include "core/env/task/compiler.h"

#include <string.h>

static frl_expr *call_size(frl_task_compiler *c, frl_expr *const *arguments) {
    return frl_expr_numeric(c, arguments[0]) ? frl_expr_number(c, frl_expr_size(arguments[0])) : NULL;
}

static bool read_count(frl_task_compiler *c, frl_expr *argument, int *count) {
    return frl_whole_constant(c, argument, "the count", 1, FRL_MAX_OBSERVATION_SIZE, count);
}

static frl_expr *call_zeros(frl_task_compiler *c, frl_expr *const *arguments) {
    int count = 0;
    return read_count(c, arguments[0], &count) ? frl_expr_constant(c, FRL_ALLOCATE(c, double, count), count)
                                               : NULL;
}

static frl_expr *call_previous(frl_task_compiler *c, frl_expr *const *arguments) {
    frl_expr *x = frl_expr_numeric(c, arguments[0]);
    if (x && x->draws)
        return frl_refuse(c, "a draw has no previous value; keep it under `state`, and use that name");
    return x && !x->numbers ? frl_add_variable(c, FRL_SOURCE_PREVIOUS, x) : x;
}

static frl_expr *call_rate(frl_task_compiler *c, frl_expr *const *arguments) {
    frl_expr *change = frl_expr_binary(c, "-", arguments[0], call_previous(c, arguments));
    return frl_expr_binary(c, "/", change, frl_step_seconds(c));
}

static frl_expr *call_touching(frl_task_compiler *c, frl_expr *const *arguments) {
    return frl_expr_touching(c, arguments[0], arguments[1]);
}

static const struct {
    const char *name;
    int arity;
    frl_expr *(*call)(frl_task_compiler *c, frl_expr *const *arguments);
} SPECIAL[] = {
    {"previous", 1, call_previous}, {"rate", 1, call_rate},   {"touching", 2, call_touching},
    {"size", 1, call_size},         {"zeros", 1, call_zeros},
};

static frl_expr *draw_counted(frl_task_compiler *c, const frl_operation *draw, frl_expr *const *arguments) {
    int count = 0;
    if (!read_count(c, arguments[2], &count))
        return NULL;
    return frl_expr_fit(c, frl_expr_operate(c, draw, arguments), 1, count);
}

static frl_expr *refuse_arity(frl_task_compiler *c, const char *name, int least, int most, int given) {
    if (least == most)
        return frl_refuse(c, "%s() takes %d argument%s, not %d", name, least, least == 1 ? "" : "s", given);
    return frl_refuse(c, "%s() takes %d or %d arguments, not %d", name, least, most, given);
}

frl_expr *frl_expr_call(frl_task_compiler *c, const char *name, frl_expr *const *arguments, int count) {
    frl_candidates candidates = {.nearest.typed = name};
    mjtObj type = frl_part_type(name, &candidates);
    if (type != mjOBJ_UNKNOWN) {
        frl_expr *parts = frl_pick_parts(c, type, arguments, count);
        return type == mjOBJ_SENSOR ? frl_sensor_readings(c, parts) : parts;
    }

    for (size_t i = 0; i < FRL_COUNT(SPECIAL); i++) {
        int arity = SPECIAL[i].arity;
        if (strcmp(SPECIAL[i].name, name) == 0)
            return count == arity ? SPECIAL[i].call(c, arguments)
                                  : refuse_arity(c, name, arity, arity, count);
        frl_offer_candidate(&candidates, SPECIAL[i].name);
    }

    int least = FRL_MAX_OPERANDS;
    int most = 0;
    const frl_operation *operation = NULL;
    for (int i = 0; (operation = frl_operation_at(i)); i++) {
        if (frl_is_free_name(operation->name))
            frl_offer_candidate(&candidates, operation->name);
        if (strcmp(operation->name, name) != 0)
            continue;
        if (count == operation->arity)
            return frl_expr_operate(c, operation, arguments);
        if (operation->draw && count == operation->arity + 1)
            return draw_counted(c, operation, arguments);
        least = FRL_MIN(least, operation->arity);
        most = FRL_MAX(most, operation->arity + (operation->draw != NULL));
    }
    return most ? refuse_arity(c, name, least, most, count) : frl_refuse_unknown(c, "function", &candidates);
}
