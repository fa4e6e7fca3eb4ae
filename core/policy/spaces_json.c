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

static json_t *integers_to_json(const int *integers, int size) {
    json_t *array = json_array();
    for (int i = 0; i < size; i++)
        if (json_array_append_new(array, json_integer(integers[i]))) {
            json_decref(array);
            return NULL;
        }
    return array;
}

static json_t *action_to_json(const frl_action_space *a) {
    const char *kind = frl_action_kind_name(a->kind);
    switch (a->kind) {
    case FRL_ACTION_DISCRETE:
        return json_pack("{ss si si}", "kind", kind, "count", a->count, "start", a->start);
    case FRL_ACTION_MULTI_DISCRETE:
        return json_pack("{ss so so}", "kind", kind, "counts", integers_to_json(a->counts, a->size), "starts",
                         integers_to_json(a->starts, a->size));
    case FRL_ACTION_MULTI_BINARY: return json_pack("{ss si}", "kind", kind, "size", a->size);
    default:
        return json_pack("{ss so so so*}", "kind", kind, "low", bounds_to_json(a->low, a->size), "high",
                         bounds_to_json(a->high, a->size), "integer", a->integer ? json_true() : NULL);
    }
}

json_t *frl_spaces_to_json(const frl_spaces *spaces) {
    json_t *json = json_pack("{s{ss si} so}", "observation", "kind", "box", "size", spaces->observation_size,
                             "action", action_to_json(&spaces->action));
    if (json && frl_layout_add_to_json(spaces, json))
        return json;
    json_decref(json);
    return NULL;
}

static bool read_bound(json_t *json, float missing, float *bound) {
    double value = json_number_value(json);
    *bound = json_is_number(json) && fabs(value) <= FLT_MAX ? (float)value : missing;
    return json_is_null(json) || *bound != missing;
}

static bool read_box(frl_action_space *action, json_t *json) {
    json_t *low = json_object_get(json, "low");
    json_t *high = json_object_get(json, "high");
    json_t *integer = json_object_get(json, "integer");
    size_t size = json_array_size(low);
    if (size < 1 || size > FRL_MAX_ACTION_SIZE || size != json_array_size(high) ||
        (integer && !json_is_boolean(integer)))
        return false;
    action->integer = json_is_true(integer);
    action->size = (int)size;
    for (size_t i = 0; i < size; i++)
        if (!read_bound(json_array_get(low, i), -INFINITY, &action->low[i]) ||
            !read_bound(json_array_get(high, i), INFINITY, &action->high[i]) ||
            action->low[i] > action->high[i])
            return false;
    return true;
}

static bool read_multi_discrete(frl_action_space *action, json_t *counts, json_t *starts) {
    size_t size = json_array_size(counts);
    if (size > FRL_MAX_MULTI_DISCRETE_SIZE || size != json_array_size(starts))
        return false;
    action->size = (int)size;
    for (size_t i = 0; i < size; i++)
        if (!frl_integer_from_json(&action->counts[i], json_array_get(counts, i)) ||
            !frl_integer_from_json(&action->starts[i], json_array_get(starts, i)))
            return false;
    return true;
}

static bool read_fields(frl_action_space *action, json_t *json) {
    switch (action->kind) {
    case FRL_ACTION_BOX: return read_box(action, json);
    case FRL_ACTION_DISCRETE:
        action->size = 1;
        return frl_integer_from_json(&action->count, json_object_get(json, "count")) &&
               frl_integer_from_json(&action->start, json_object_get(json, "start"));
    case FRL_ACTION_MULTI_DISCRETE:
        return read_multi_discrete(action, json_object_get(json, "counts"), json_object_get(json, "starts"));
    case FRL_ACTION_MULTI_BINARY: return frl_integer_from_json(&action->size, json_object_get(json, "size"));
    default: return false;
    }
}

static bool read_action(frl_action_space *action, json_t *json, frl_error *error) {
    const char *kind = json_string_value(json_object_get(json, "kind"));
    while (action->kind < FRL_ACTION_KINDS &&
           !(kind && strcmp(kind, frl_action_kind_name(action->kind)) == 0))
        action->kind++;
    return read_fields(action, json) && (action->kind == FRL_ACTION_BOX || frl_check_choices(action, error));
}

bool frl_spaces_from_json(frl_spaces *spaces, json_t *json, frl_error *error) {
    const char *kind = "";
    *spaces = (frl_spaces){0};
    bool fine = json_unpack(json, "{s{ss si}}", "observation", "kind", &kind, "size",
                            &spaces->observation_size) == 0 &&
                strcmp(kind, "box") == 0 && spaces->observation_size >= 1 &&
                spaces->observation_size <= FRL_MAX_OBSERVATION_SIZE &&
                read_action(&spaces->action, json_object_get(json, "action"), error) &&
                frl_layout_from_json(spaces, json, error);
    return fine || frl_fail(error, FRL_BAD_INPUT, "its spaces are malformed");
}
