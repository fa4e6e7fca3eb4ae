#include "core/export/names.h"

#include "core/base/buffer.h"
#include "core/policy/json.h"
#include "core/policy/layout.h"

#include <string.h>

typedef struct {
    json_t *array; // NULL once something has failed
    frl_buffer name;
} listing;

static void end_name(listing *list) {
    if (list->name.failed || json_array_append_new(list->array, json_string(list->name.data))) {
        json_decref(list->array);
        list->array = NULL;
    }
    frl_buffer_clear(&list->name);
}

static json_t *finish(listing *list) {
    frl_buffer_free(&list->name);
    return list->array;
}

static void name_element(listing *list, const frl_observation_part *array, int element, int age) {
    int indices[FRL_MAX_PART_RANK] = {0};
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        indices[axis] = element % array->shape[axis];
        element /= array->shape[axis];
    }
    frl_buffer_printf(&list->name, "%s", array->name[0] ? array->name : "observation");
    for (int axis = 0; axis < array->rank; axis++)
        frl_buffer_printf(&list->name, "[%d]", indices[axis]);
    if (age)
        frl_buffer_printf(&list->name, "@t-%d", age);
    end_name(list);
}

static void name_frame(listing *list, const frl_observation_part *parts, int count, int age) {
    const frl_observation_part *array = parts; // the first of the parts that share a name
    int element = 0;
    for (const frl_observation_part *part = parts; part < parts + count && !part->critic_only; part++) {
        if (strcmp(part->name, array->name) != 0) {
            array = part;
            element = 0;
        }
        for (int i = 0; i < frl_part_raw_size(part); i++)
            name_element(list, array, element++, age);
    }
}

json_t *frl_observation_names(const frl_policy *policy) {
    const frl_spaces *spaces = frl_policy_spaces(policy);
    const frl_layout *layout = &spaces->layout;
    int frames = FRL_MAX(frl_policy_transforms(policy).frame_stack, 1);
    int size = frl_visible_raw_size(spaces) / frames;
    const frl_observation_part vector = {.size = size, .rank = 1, .shape = {size}};
    listing list = {json_array(), {0}};
    for (int age = frames - 1; age >= 0; age--)
        name_frame(&list, layout->part_count ? layout->parts : &vector, FRL_MAX(layout->part_count, 1), age);
    return finish(&list);
}

json_t *frl_image_list(const frl_policy *policy) {
    const frl_layout *layout = &frl_policy_spaces(policy)->layout;
    json_t *list = json_array();
    for (const frl_observation_part *part = layout->parts; part < layout->parts + layout->part_count; part++)
        if (part->image.frames)
            list = frl_json_append(list, json_pack("{ss so sb}", "name", part->name, "shape",
                                                   frl_shape_to_json(part->rank, part->shape),
                                                   "channels_last", part->image.channels_last));
    return list;
}

frl_observation_part frl_action_array(const frl_spaces *spaces) {
    int size = spaces->action.size;
    frl_observation_part array = {"action", .size = size, .rank = spaces->action.kind != FRL_ACTION_DISCRETE,
                                  .shape = {size}};
    if (spaces->layout.action_is_shaped) {
        array.rank = spaces->layout.action_rank;
        memcpy(array.shape, spaces->layout.action_shape, sizeof array.shape);
    }
    return array;
}

json_t *frl_action_names(const frl_policy *policy) {
    const frl_spaces *spaces = frl_policy_spaces(policy);
    const frl_observation_part array = frl_action_array(spaces);
    const char *line = spaces->layout.action_names;
    listing list = {json_array(), {0}};
    if (!line[0])
        name_frame(&list, &array, 1, 0);
    for (const char *end; (end = strchr(line, '\n')); line = end + 1) {
        frl_buffer_append(&list.name, line, (size_t)(end - line));
        end_name(&list);
    }
    return finish(&list);
}
