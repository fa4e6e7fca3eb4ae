#include "core/policy/json.h"
#include "core/policy/layout.h"

#include <string.h>

static bool put(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) == 0;
}

static bool put_shape(json_t *object, int rank, const int *shape) {
    return put(object, "shape", frl_shape_to_json(rank, shape));
}

json_t *frl_image_to_json(frl_image image) {
    return json_pack("{si si si si sb}", "frames", image.frames, "channels", image.channels, "height",
                     image.height, "width", image.width, "channels_last", image.channels_last);
}

static json_t *part_to_json(const frl_observation_part *part) {
    json_t *json = json_pack("{ss si}", "name", part->name, "size", part->size);
    bool made = json && put_shape(json, part->rank, part->shape);
    if (made && part->count)
        made = put(json, "count", json_integer(part->count)) && put(json, "start", json_integer(part->start));
    if (made && part->image.frames)
        made = put(json, "image", frl_image_to_json(part->image));
    if (made && (!part->critic_only || put(json, "critic_only", json_true())))
        return json;
    json_decref(json);
    return NULL;
}

bool frl_layout_add_to_json(const frl_spaces *spaces, json_t *spaces_json) {
    const frl_layout *layout = &spaces->layout;
    json_t *observation = json_object_get(spaces_json, "observation");
    json_t *action = json_object_get(spaces_json, "action");
    bool made = (!spaces->critic_only_size ||
                 put(observation, "critic_only_size", json_integer(spaces->critic_only_size))) &&
                (!spaces->mask_size || put(observation, "mask_size", json_integer(spaces->mask_size))) &&
                (!spaces->pixel_size || put(observation, "pixel_size", json_integer(spaces->pixel_size))) &&
                (!layout->part_count || put(observation, "parts", json_array())) &&
                (!layout->action_is_shaped || put_shape(action, layout->action_rank, layout->action_shape)) &&
                (!layout->action_names[0] || put(action, "names", json_array()));
    for (int i = 0; made && i < layout->part_count; i++)
        made = !json_array_append_new(json_object_get(observation, "parts"), part_to_json(&layout->parts[i]));
    for (const char *name = layout->action_names, *end; made && (end = strchr(name, '\n')); name = end + 1)
        made = !json_array_append_new(json_object_get(action, "names"), json_stringn(name, end - name));
    return made;
}

static bool optional_integer(int *integer, json_t *object, const char *key) {
    json_t *value = json_object_get(object, key);
    return !value || frl_integer_from_json(integer, value);
}

static bool shape_from_json(int *rank, int *shape, json_t *json) {
    if (!json_is_array(json) || json_array_size(json) > FRL_MAX_PART_RANK)
        return false;
    *rank = (int)json_array_size(json);
    for (int axis = 0; axis < *rank; axis++)
        if (!frl_integer_from_json(&shape[axis], json_array_get(json, axis)))
            return false;
    return true;
}

bool frl_image_from_json(frl_image *image, json_t *json) {
    json_t *channels_last = json_object_get(json, "channels_last");
    image->channels_last = json_is_true(channels_last);
    return json_is_boolean(channels_last) &&
           frl_integer_from_json(&image->frames, json_object_get(json, "frames")) &&
           frl_integer_from_json(&image->channels, json_object_get(json, "channels")) &&
           frl_integer_from_json(&image->height, json_object_get(json, "height")) &&
           frl_integer_from_json(&image->width, json_object_get(json, "width"));
}

static bool part_from_json(frl_observation_part *part, json_t *json) {
    const char *name = "";
    json_t *shape = NULL;
    json_t *image = json_object_get(json, "image");
    int critic_only = 0;
    if (json_unpack(json, "{ss so s?b}", "name", &name, "shape", &shape, "critic_only", &critic_only) != 0 ||
        strlen(name) >= sizeof part->name || !shape_from_json(&part->rank, part->shape, shape))
        return false;
    memcpy(part->name, name, strlen(name) + 1);
    part->critic_only = critic_only;
    return optional_integer(&part->size, json, "size") && optional_integer(&part->count, json, "count") &&
           optional_integer(&part->start, json, "start") &&
           (!image || frl_image_from_json(&part->image, image));
}

static bool parts_from_json(frl_layout *layout, json_t *parts) {
    if (!json_is_array(parts) || json_array_size(parts) > FRL_MAX_OBSERVATION_PARTS)
        return false;
    layout->part_count = (int)json_array_size(parts);
    for (int i = 0; i < layout->part_count; i++)
        if (!part_from_json(&layout->parts[i], json_array_get(parts, i)))
            return false;
    return true;
}

static bool names_from_json(frl_spaces *spaces, json_t *json) {
    const char *names[FRL_MAX_ACTION_SIZE];
    for (int i = 0; i < spaces->action.size; i++)
        names[i] = json_string_value(json_array_get(json, i));
    frl_spaces_name_actions(spaces, names);
    return json_array_size(json) == (size_t)spaces->action.size && spaces->layout.action_names[0];
}

bool frl_layout_from_json(frl_spaces *spaces, json_t *spaces_json, frl_error *error) {
    json_t *observation = json_object_get(spaces_json, "observation");
    json_t *parts = json_object_get(observation, "parts");
    json_t *names = json_object_get(json_object_get(spaces_json, "action"), "names");
    json_t *shape = json_object_get(json_object_get(spaces_json, "action"), "shape");
    frl_layout *layout = &spaces->layout;
    layout->action_is_shaped = shape != NULL;
    return (!shape || shape_from_json(&layout->action_rank, layout->action_shape, shape)) &&
           optional_integer(&spaces->critic_only_size, observation, "critic_only_size") &&
           optional_integer(&spaces->mask_size, observation, "mask_size") &&
           optional_integer(&spaces->pixel_size, observation, "pixel_size") &&
           (!parts || parts_from_json(layout, parts)) && (!names || names_from_json(spaces, names)) &&
           frl_spaces_check_layout(spaces, error);
}
