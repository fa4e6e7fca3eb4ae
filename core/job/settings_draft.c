#include "core/job/settings_draft.h"

#include "core/job/env_settings.h"
#include "core/job/setting_types.h"
#include "core/job/settings_absent.h"

#include <stdio.h>
#include <string.h>

static bool parse_default_parts(frl_draft *draft, const frl_setting *whole, const frl_yaml *mapping,
                                frl_error *error) {
    const frl_setting *row = NULL;
    for (int i = 0; (row = frl_setting_at(i)); i++) {
        const char *part = frl_setting_part_name(row, whole);
        const frl_yaml *value = part ? frl_yaml_find(mapping, part) : NULL;
        if (value && !row->type->parse(row, value, &draft->settings, error))
            return false;
    }
    return true;
}

bool frl_draft_reset(frl_draft *draft, const frl_setting *row, frl_error *error) {
    draft->origins[frl_setting_index(row)] = (frl_origin){.layer = FRL_FROM_DEFAULT, .source = "defaults"};
    const char *fallback = frl_setting_default_text(row, draft->algorithm, draft->settings.policy);
    if (!fallback)
        return true;
    const frl_yaml *value = frl_yaml_load_value(draft->arena, "defaults", fallback, error);
    return value && row->type->parse(row, value, &draft->settings, error) &&
           (value->kind != FRL_YAML_MAPPING || parse_default_parts(draft, row, value, error));
}

bool frl_draft_begin(frl_draft *draft, frl_arena *arena, const frl_yaml *algo, frl_error *error) {
    memset(draft, 0, sizeof *draft); // padding too, so that equal settings are equal bytes
    draft->arena = arena;
    const frl_setting *row = frl_setting_find("algo", NULL);
    if (!row->type->parse(row, algo, &draft->settings, error))
        return false;
    draft->algorithm = frl_algorithm_find(draft->settings.algo);
    for (int i = 0; (row = frl_setting_at(i)); i++)
        if (!frl_draft_reset(draft, row, error))
            return false;
    return true;
}

bool frl_draft_take_policy_defaults(frl_draft *draft, frl_error *error) {
    frl_settings given = draft->settings;
    const frl_setting *row = NULL;
    for (int i = 0; (row = frl_setting_at(i)); i++) {
        if (draft->origins[i].layer != FRL_FROM_DEFAULT) // as a part may be, while its whole is not
            memcpy(FRL_SETTING_FIELD(char, row, &draft->settings), FRL_SETTING_FIELD(char, row, &given),
                   row->size);
        else if (row->by_policy[0].algos && !frl_draft_reset(draft, row, error))
            return false;
    }
    return true;
}

// A later --set replaces an earlier one, so that scripts can append. Any other repeat in one layer would
// leave a value unused with no clear rule for which.
static bool check_not_repeated(const frl_draft *draft, frl_layer layer, const frl_setting *row,
                               const frl_yaml *key, frl_error *error) {
    frl_origin earlier = draft->origins[frl_setting_index(row)];
    if (earlier.layer != layer || earlier.implied)
        return true;
    if (layer != FRL_FROM_FLAG)
        return frl_yaml_fail(key, error, "%s is given twice, first on line %d; remove one", row->name,
                             earlier.line);
    return strncmp(earlier.source, "--set", strlen("--set")) == 0 ||
           frl_yaml_fail(key, error, "%s is also given by %s; remove one", row->name, earlier.source);
}

// A value for the whole replaces all of its parts.
static bool reset_parts(frl_draft *draft, const frl_setting *whole, frl_origin origin, const frl_yaml *key,
                        frl_error *error) {
    bool whole_is_repeated = draft->origins[frl_setting_index(whole)].layer == origin.layer;
    origin.implied = true;
    const frl_setting *row = NULL;
    for (int i = 0; (row = frl_setting_at(i)); i++) {
        if (!frl_setting_part_name(row, whole))
            continue;
        if (draft->origins[i].layer == origin.layer && !whole_is_repeated)
            return frl_yaml_fail(key, error, "%s would undo %s; put it first", whole->name, row->name);
        if (!frl_draft_reset(draft, row, error))
            return false;
        draft->origins[i] = origin;
    }
    return true;
}

static bool set_row(frl_draft *draft, frl_layer layer, const frl_setting *row, frl_yaml_item item,
                    frl_error *error) {
    if (!row)
        return frl_absent_setting_accept(item.key, item.value, draft->algorithm, error);
    frl_origin origin = {.layer = layer, .source = item.key->source, .line = item.key->line};
    if (!check_not_repeated(draft, layer, row, item.key, error) ||
        (row->type->has_parts && !reset_parts(draft, row, origin, item.key, error)))
        return false;
    draft->origins[frl_setting_index(row)] = origin;
    return row->type->parse(row, item.value, &draft->settings, error);
}

static bool set_part(frl_draft *draft, frl_layer layer, const char *whole, frl_yaml_item item,
                     frl_error *error) {
    char name[2 * FRL_MAX_NAME_BYTES];
    snprintf(name, sizeof name, "%s.%s", whole, item.key->text);
    frl_yaml key = *item.key;
    key.text = name;
    return set_row(draft, layer, frl_setting_find(name, draft->algorithm), (frl_yaml_item){&key, item.value},
                   error);
}

static bool set_kwarg(frl_draft *draft, frl_layer layer, frl_yaml_item item, frl_error *error) {
    frl_origin *origin = &draft->origins[frl_setting_index(frl_setting_find("env_kwargs", NULL))];
    if (origin->layer != layer)
        *origin = (frl_origin){layer, item.key->source, item.key->line, .implied = true};
    return frl_env_kwargs_set_one(draft->settings.env_kwargs, item, error);
}

bool frl_draft_set(frl_draft *draft, frl_layer layer, frl_yaml_item item, frl_error *error) {
    if (strncmp(item.key->text, FRL_KWARG_PREFIX, strlen(FRL_KWARG_PREFIX)) == 0)
        return set_kwarg(draft, layer, item, error);
    const frl_setting *row = frl_setting_find(item.key->text, draft->algorithm);
    const frl_origin *earlier = row ? &draft->origins[frl_setting_index(row)] : NULL;
    if (row && row->type == &frl_type_kwargs && earlier->layer == layer && earlier->implied)
        return frl_yaml_fail(item.key, error,
                             "env_kwargs would undo a key such as env_kwargs.NAME; put it first");
    bool is_mapping = item.value->kind == FRL_YAML_MAPPING;
    bool holds_aliases = is_mapping && strcmp(item.key->text, "features_extractor_kwargs") == 0;
    if (!holds_aliases && !set_row(draft, layer, row, item, error))
        return false;
    if (holds_aliases || (is_mapping && row && row->type->has_parts))
        for (int i = 0; i < item.value->count; i++)
            if (!set_part(draft, layer, row ? row->name : item.key->text, item.value->items[i], error))
                return false;
    return true;
}
