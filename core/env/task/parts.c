// Picking a model's parts by name.
#include "core/env/task/compiler.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

mjtObj frl_part_type(const char *name, frl_candidates *candidates) {
    static const mjtObj types[] = {mjOBJ_JOINT,    mjOBJ_BODY,   mjOBJ_SITE,   mjOBJ_GEOM,
                                   mjOBJ_ACTUATOR, mjOBJ_SENSOR, mjOBJ_TENDON, mjOBJ_PAIR};
    for (size_t i = 0; i < FRL_COUNT(types); i++) {
        if (strcmp(mju_type2Str(types[i]), name) == 0)
            return types[i];
        frl_offer_candidate(candidates, mju_type2Str(types[i]));
    }
    return mjOBJ_UNKNOWN;
}

static int count_of(const mjModel *model, mjtObj type) {
    switch (type) {
    case mjOBJ_JOINT: return (int)model->njnt;
    case mjOBJ_BODY: return (int)model->nbody;
    case mjOBJ_SITE: return (int)model->nsite;
    case mjOBJ_GEOM: return (int)model->ngeom;
    case mjOBJ_ACTUATOR: return (int)model->nactuator;
    case mjOBJ_SENSOR: return (int)model->nsensor;
    case mjOBJ_TENDON: return (int)model->ntendon;
    default: return (int)model->npair;
    }
}

frl_yaml_description frl_describe_part(const mjModel *model, mjtObj type, int id) {
    const char *name = mj_id2name(model, type, id);
    frl_yaml_description description;
    if (name)
        snprintf(description.text, sizeof description.text, "%s \"%.200s\"", mju_type2Str(type), name);
    else
        snprintf(description.text, sizeof description.text, "%s %d", mju_type2Str(type), id);
    return description;
}

typedef struct {
    mjtObj type;
    int total, count;
    int *ids;
    bool *taken;
} selection;

static void take(selection *s, int id) {
    if (!s->taken[id])
        s->ids[s->count++] = id;
    s->taken[id] = true;
}

// A part's own name wins, as it may hold a pattern's characters.
static bool take_named(frl_task_compiler *c, selection *s, const char *pattern) {
    int exact = pattern[0] ? mj_name2id(c->model, s->type, pattern) : -1;
    if (exact >= 0) {
        take(s, exact);
        return true;
    }
    bool matched = false;
    for (int id = s->type == mjOBJ_BODY; id < s->total; id++) {
        const char *name = mj_id2name(c->model, s->type, id);
        if (name && fnmatch(pattern, name, 0) == 0) {
            take(s, id);
            matched = true;
        }
    }
    if (matched)
        return true;

    frl_candidates candidates = {.nearest.typed = pattern};
    for (int id = 0; id < s->total; id++)
        if (mj_id2name(c->model, s->type, id))
            frl_offer_candidate(&candidates, mj_id2name(c->model, s->type, id));
    return frl_refuse_unknown(c, mju_type2Str(s->type), &candidates);
}

static bool take_argument(frl_task_compiler *c, selection *s, frl_expr *argument) {
    int id = 0;
    if (argument->kind == FRL_EXPR_TEXT)
        return take_named(c, s, argument->text);
    if (argument->kind == FRL_EXPR_PARTS && argument->parts.type == s->type) {
        for (int i = 0; i < argument->parts.count; i++)
            take(s, argument->parts.ids[i]);
        return true;
    }
    if (s->total == 0)
        return frl_reject(c, "the model has no %s", mju_type2Str(s->type));
    if (!frl_whole_constant(c, argument, "an id", 0, s->total - 1, &id))
        return false;
    take(s, id);
    return true;
}

frl_expr *frl_pick_parts(frl_task_compiler *c, mjtObj type, frl_expr *const *arguments, int count) {
    selection s = {.type = type, .total = count_of(c->model, type)};
    s.ids = FRL_ALLOCATE(c, int, s.total);
    s.taken = FRL_ALLOCATE(c, bool, s.total);
    frl_expr *expr = frl_expr_new(c, FRL_EXPR_PARTS, 1, 1);
    if (!s.ids || !s.taken || !expr)
        return NULL;
    for (int id = type == mjOBJ_BODY; count == 0 && id < s.total; id++)
        take(&s, id);
    for (int i = 0; i < count; i++)
        if (!take_argument(c, &s, arguments[i]))
            return NULL;
    if (s.count == 0)
        return frl_refuse(c, "the model has no %s", mju_type2Str(type));
    expr->parts = (frl_parts){type, s.count, s.ids};
    return expr;
}
