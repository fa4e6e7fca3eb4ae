#include "client/cli/hdf5/minari_spaces.h"

#include "core/base/file.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LEAST_IMAGE_SIDE = 32 };

// Python writes unbounded limits as Infinity, which is not JSON. Nothing here reads them, so they become 0.
static json_t *parse_object(frl_buffer *text) {
    static const char *const words[] = {"Infinity", "NaN"};
    bool quoted = false;
    for (char *c = text->data; c && *c; c++) {
        if (quoted && *c == '\\' && c[1])
            c++;
        else if (*c == '"')
            quoted = !quoted;
        for (size_t i = 0; !quoted && i < FRL_COUNT(words); i++) {
            if (strncmp(c, words[i], strlen(words[i])) == 0) {
                memset(c, ' ', strlen(words[i]));
                *c = '0';
            }
        }
    }
    json_t *json = text->data ? json_loads(text->data, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, NULL) : NULL;
    if (json_is_object(json))
        return json;
    json_decref(json);
    return NULL;
}

// `*metadata` stays NULL if there is no such file.
static bool read_metadata(const char *data_path, json_t **metadata, frl_error *error) {
    char path[FRL_MAX_PATH_BYTES + sizeof "metadata.json"];
    const char *slash = strrchr(data_path, '/');
    snprintf(path, sizeof path, "%.*smetadata.json", slash ? (int)(slash - data_path) + 1 : 0, data_path);
    frl_buffer text = {0};
    bool ok =
        frl_file_read(path, FRL_MAX_MINARI_METADATA_BYTES, &text, error)
            ? (*metadata = parse_object(&text)) ||
                  frl_fail(error, FRL_BAD_INPUT, "its metadata.json is cut short or is not a JSON object")
            : error->code == FRL_NOT_FOUND;
    frl_buffer_free(&text);
    return ok;
}

// A space, like the env's spec, is JSON inside a string. `*space` stays NULL if the dataset does not give it.
static bool read_space(const json_t *metadata, hid_t file, const char *key, json_t **space,
                       frl_error *error) {
    frl_buffer text = {0};
    const char *given = json_string_value(json_object_get(metadata, key));
    if (given)
        frl_buffer_printf(&text, "%s", given);
    bool ok = !(given || frl_hdf5_text(file, key, &text)) || (*space = parse_object(&text)) ||
              frl_fail(error, FRL_BAD_INPUT, "the `%s` of its metadata is not a JSON object", key);
    frl_buffer_free(&text);
    return ok;
}

static const char *type_of(const json_t *space) {
    const char *type = json_string_value(json_object_get(space, "type"));
    return type ? type : "space of no type";
}

static bool is(const json_t *space, const char *type) {
    return strcmp(type_of(space), type) == 0;
}

static int box_width(const json_t *box) {
    const json_t *shape = json_object_get(box, "shape");
    double width = json_is_array(shape);
    for (size_t axis = 0; axis < json_array_size(shape); axis++)
        width *= json_number_value(json_array_get(shape, axis));
    return width >= 1 && width <= FRL_MAX_OBSERVATION_SIZE ? (int)width : 0;
}

static bool is_image(const json_t *box) {
    const json_t *shape = json_object_get(box, "shape");
    const char *dtype = json_string_value(json_object_get(box, "dtype"));
    return dtype && strcmp(dtype, "uint8") == 0 &&
           json_number_value(json_array_get(shape, 0)) >= LEAST_IMAGE_SIDE &&
           json_number_value(json_array_get(shape, 1)) >= LEAST_IMAGE_SIDE;
}

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth
static bool all_equal(const json_t *nested, double value) {
    for (size_t i = 0; i < json_array_size(nested); i++)
        if (!all_equal(json_array_get(nested, i), value))
            return false;
    return json_is_array(nested) || (json_is_number(nested) && json_number_value(nested) == value);
}

// As for an env's space. The array's type and rank decide the rest.
static bool spans_pixels(const json_t *space) {
    return !space || (all_equal(json_object_get(space, "low"), 0) &&
                      all_equal(json_object_get(space, "high"), UINT8_MAX));
}

static bool add_part(frl_minari_spaces *spaces, const json_t *space, const char *name, frl_error *error) {
    if (spaces->part_count == FRL_MAX_DATASET_PARTS)
        return frl_fail(error, FRL_BAD_INPUT, "`observations` has more than the limit of %d parts",
                        FRL_MAX_DATASET_PARTS);
    frl_minari_part *part = &spaces->parts[spaces->part_count++];
    *part =
        (frl_minari_part){.width = box_width(space), .image = is_image(space), .pixels = spans_pixels(space)};
    snprintf(part->name, sizeof part->name, "%s", name);
    if (!space || is(space, "Box") || is(space, "MultiBinary"))
        return true;
    if (!is(space, "Discrete"))
        return frl_fail(error, FRL_BAD_INPUT,
                        "`%s` is a %.40s, and fastrl reads Box, Discrete and MultiBinary observations, and a "
                        "Dict or Tuple of them",
                        name, type_of(space));

    double count = json_number_value(json_object_get(space, "n"));
    double start = json_number_value(json_object_get(space, "start"));
    if (count < 1 || count > FRL_MAX_OBSERVATION_SIZE || fabs(start) > FRL_MAX_OBSERVATION_SIZE)
        return frl_fail(error, FRL_BAD_INPUT,
                        "`%s` is a Discrete of %g from %g, and the limit for each is %d", name, count, start,
                        FRL_MAX_OBSERVATION_SIZE);
    part->width = 1;
    part->count = (int)count;
    part->start = (int)start;
    return true;
}

// The first key after `previous` by name, or NULL.
static const char *next_key(json_t *object, const char *previous) {
    const char *next = NULL;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach(object, key, value) {
        if ((!previous || strcmp(key, previous) > 0) && (!next || strcmp(key, next) < 0))
            next = key;
    }
    return next;
}

// NOLINTNEXTLINE(misc-no-recursion): each level lengthens the name, which is bounded
static bool add_parts(frl_minari_spaces *spaces, const json_t *space, const char *name, frl_error *error) {
    if (strlen(name) >= FRL_MAX_NAME_BYTES - 1)
        return frl_fail(error, FRL_BAD_INPUT, "the name `%.60s...` is longer than the limit of %d bytes",
                        name, FRL_MAX_NAME_BYTES - 2);
    if (!is(space, "Dict") && !is(space, "Tuple"))
        return add_part(spaces, space, name, error);

    json_t *members = json_object_get(space, "subspaces");
    char inner[FRL_MAX_NAME_BYTES];
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(members); i++) {
        snprintf(inner, sizeof inner, "%s/_index_%zu", name, i);
        ok = add_parts(spaces, json_array_get(members, i), inner, error);
    }
    for (const char *key = NULL; ok && (key = next_key(members, key));) {
        snprintf(inner, sizeof inner, "%s/%s", name, key);
        ok = add_parts(spaces, json_object_get(members, key), inner, error);
    }
    return ok;
}

static bool take_action_space(frl_minari_spaces *spaces, const json_t *space, frl_error *error) {
    if (!space)
        return true;
    spaces->action_kind = is(space, "Box") ? FRL_DATASET_CONTINUOUS : FRL_DATASET_DISCRETE;
    spaces->action_width = is(space, "Discrete") ? 1 : box_width(space);
    return is(space, "Box") || is(space, "Discrete") || is(space, "MultiDiscrete") ||
           is(space, "MultiBinary") ||
           frl_fail(
               error, FRL_BAD_INPUT,
               "`actions` is a %.40s, and fastrl reads Box, Discrete, MultiDiscrete and MultiBinary actions",
               type_of(space));
}

// Only a hint, so a spec that cannot be read is passed over.
static void read_env(const json_t *metadata, hid_t file, frl_dataset_origin *origin) {
    json_t *spec = NULL;
    read_space(metadata, file, "env_spec", &spec, &(frl_error){0});
    frl_dataset_name_env(origin, json_string_value(json_object_get(spec, "id")));
    json_decref(spec);
}

bool frl_minari_read_spaces(const frl_conversion *conversion, frl_minari_spaces *spaces, frl_error *error) {
    json_t *metadata = NULL;
    json_t *observation = NULL;
    json_t *action = NULL;
    bool ok = read_metadata(conversion->path, &metadata, error) &&
              read_space(metadata, conversion->file, "observation_space", &observation, error) &&
              read_space(metadata, conversion->file, "action_space", &action, error) &&
              add_parts(spaces, observation, "observations", error) &&
              take_action_space(spaces, action, error) &&
              (spaces->part_count > 0 || frl_fail(error, FRL_BAD_INPUT, "`observations` has no parts"));
    read_env(metadata, conversion->file, &spaces->origin);
    double episodes = json_number_value(json_object_get(metadata, "total_episodes"));
    spaces->episodes = (int64_t)fmin(fmax(episodes, 0), FRL_MAX_DATASET_STEPS);
    json_decref(action);
    json_decref(observation);
    json_decref(metadata);
    return ok;
}
