// The JSON documents in a policy file's metadata. The writers give NULL when memory runs out.
#pragma once

#include "core/env/transforms.h"
#include "core/graph/graph.h"

#include <jansson.h>

static inline bool frl_integer_from_json(int *integer, json_t *json) {
    *integer = (int)json_integer_value(json);
    return json_is_integer(json) && *integer == json_integer_value(json);
}

// Takes over the item. Once something has failed, the array is NULL.
static inline json_t *frl_json_append(json_t *array, json_t *item) {
    if (json_array_append_new(array, item) == 0)
        return array;
    json_decref(array);
    return NULL;
}

static inline json_t *frl_shape_to_json(int rank, const int *shape) {
    json_t *lengths = json_array();
    for (int axis = 0; axis < rank; axis++)
        lengths = frl_json_append(lengths, json_integer(shape[axis]));
    return lengths;
}

// Releases the document. The caller frees the text.
static inline char *frl_json_dump(json_t *json) {
    char *text = json ? json_dumps(json, JSON_COMPACT) : NULL;
    json_decref(json);
    return text;
}

json_t *frl_graph_to_json(const frl_graph *g);
void frl_graph_from_json(frl_graph *g, json_t *json); // a mistake goes into g->error

json_t *frl_spaces_to_json(const frl_spaces *spaces);
bool frl_spaces_from_json(frl_spaces *spaces, json_t *json, frl_error *error);

// For those two: the parts, the mask and the names, each left out where there is none.
bool frl_layout_add_to_json(const frl_spaces *spaces, json_t *spaces_json);
bool frl_layout_from_json(frl_spaces *spaces, json_t *spaces_json, frl_error *error);

// Of a part, or of a node.
json_t *frl_image_to_json(frl_image image);
bool frl_image_from_json(frl_image *image, json_t *json);

json_t *frl_time_limit_to_json(int max_episode_steps);
json_t *frl_transforms_to_json(const frl_transforms *transforms);
bool frl_transforms_from_json(frl_transforms *transforms, json_t *json, const frl_spaces *spaces,
                              frl_error *error);
