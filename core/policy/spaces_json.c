// JSON has no infinity, so a missing bound is null.
#include "core/policy/json.h"

#include <float.h>
#include <math.h>
#include <string.h>

static json_t *bounds_to_json(const float *bounds, int size) {
    json_t *array = json_array();
    for (int i = 0; i < size; i++)
        if (json_array_append_new(array, isinf(bounds[i]) ? json_null() : json_real(bounds[i]))) {
            json_decref(array);
            return NULL;
        }
    return array;
}

json_t *frl_spaces_to_json(const frl_spaces *spaces) {
    const frl_action_space *a = &spaces->action;
    json_t *action = a->kind == FRL_ACTION_DISCRETE
                         ? json_pack("{ss si si}", "kind", "discrete", "count", a->count, "start", a->start)
                         : json_pack("{ss so so}", "kind", "box", "low", bounds_to_json(a->low, a->size),
                                     "high", bounds_to_json(a->high, a->size));
    return json_pack("{s{ss si} so}", "observation", "kind", "box", "size", spaces->observation_size,
                     "action", action);
}

static bool read_bound(json_t *json, float missing, float *bound) {
    double value = json_number_value(json);
    *bound = json_is_number(json) && fabs(value) <= FLT_MAX ? (float)value : missing;
    return json_is_null(json) || *bound != missing;
}

static bool read_box(frl_action_space *action, json_t *low, json_t *high) {
    size_t size = json_array_size(low);
    if (size < 1 || size > FRL_MAX_ACTION_SIZE || size != json_array_size(high))
        return false;
    action->kind = FRL_ACTION_BOX;
    action->size = (int)size;
    for (size_t i = 0; i < size; i++)
        if (!read_bound(json_array_get(low, i), -INFINITY, &action->low[i]) ||
            !read_bound(json_array_get(high, i), INFINITY, &action->high[i]) ||
            action->low[i] > action->high[i])
            return false;
    return true;
}

static bool read_action(frl_action_space *action, json_t *json) {
    const char *kind = json_string_value(json_object_get(json, "kind"));
    if (kind && strcmp(kind, "box") == 0)
        return read_box(action, json_object_get(json, "low"), json_object_get(json, "high"));
    action->kind = FRL_ACTION_DISCRETE;
    action->size = 1;
    return kind && strcmp(kind, "discrete") == 0 &&
           json_unpack(json, "{si si}", "count", &action->count, "start", &action->start) == 0 &&
           action->count >= 1 && action->count <= FRL_MAX_DISCRETE_ACTIONS;
}

bool frl_spaces_from_json(frl_spaces *spaces, json_t *json, frl_error *error) {
    const char *kind = "";
    *spaces = (frl_spaces){0};
    bool fine = json_unpack(json, "{s{ss si}}", "observation", "kind", &kind, "size",
                            &spaces->observation_size) == 0 &&
                strcmp(kind, "box") == 0 && spaces->observation_size >= 1 &&
                spaces->observation_size <= FRL_MAX_OBSERVATION_SIZE &&
                read_action(&spaces->action, json_object_get(json, "action"));
    return fine || frl_fail(error, FRL_BAD_INPUT, "its spaces are malformed");
}
