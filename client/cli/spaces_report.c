#include "client/cli/spaces_report.h"

#include <stdio.h>

frl_action_text frl_describe_action(const frl_action_space *action) {
    frl_action_text result;
    bool uniform = true;
    for (int i = 1; i < action->size; i++)
        uniform &= action->low[i] == action->low[0] && action->high[i] == action->high[0];
    if (action->kind == FRL_ACTION_DISCRETE)
        snprintf(result.text, sizeof result.text, "one of %d, from %d", action->count, action->start);
    else if (uniform)
        snprintf(result.text, sizeof result.text, "%d float%s in [%g, %g]", action->size,
                 action->size == 1 ? "" : "s", action->low[0], action->high[0]);
    else
        snprintf(result.text, sizeof result.text, "%d floats, with bounds that differ", action->size);
    return result;
}

static json_t *bounds_to_json(const float *bounds, int size) {
    json_t *array = json_array();
    for (int i = 0; i < size; i++)
        json_array_append_new(array, frl_json_number(bounds[i]));
    return array;
}

json_t *frl_report_spaces(const frl_spaces *spaces) {
    const frl_action_space *a = &spaces->action;
    json_t *action =
        a->kind == FRL_ACTION_DISCRETE
            ? json_pack("{s:s, s:i, s:i}", "kind", "discrete", "count", a->count, "start", a->start)
            : json_pack("{s:s, s:o, s:o}", "kind", "box", "low", bounds_to_json(a->low, a->size), "high",
                        bounds_to_json(a->high, a->size));
    return json_pack("{s:i, s:o}", "observation_size", spaces->observation_size, "action", action);
}
