// The functions that a plug-in calls, and the checks on what it declares.
#include "core/env/plugin/host.h"

#include "core/base/suggest.h"
#include "core/base/utf8.h"
#include "core/format/yaml_json.h"
#include "core/policy/layout.h"
#include "core/policy/layout_images.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

_Static_assert(FRL_PLUGIN_BOX == (int)FRL_ACTION_BOX && FRL_PLUGIN_DISCRETE == (int)FRL_ACTION_DISCRETE &&
                   FRL_PLUGIN_MULTI_DISCRETE == (int)FRL_ACTION_MULTI_DISCRETE &&
                   FRL_PLUGIN_MULTI_BINARY == (int)FRL_ACTION_MULTI_BINARY,
               "a plug-in's kinds of action are cast");
_Static_assert(FRL_PLUGIN_EACH_STEP == (int)FRL_EACH_REPORT &&
                   FRL_PLUGIN_EPISODE_SUM == (int)FRL_EPISODE_SUM &&
                   FRL_PLUGIN_EPISODE_LAST == (int)FRL_EPISODE_LAST,
               "a plug-in's kinds of metric are cast");
_Static_assert(FRL_PLUGIN_CHANNELS_BY_SHAPE == (int)FRL_CHANNELS_BY_SHAPE &&
                   FRL_PLUGIN_CHANNELS_FIRST == (int)FRL_CHANNELS_FIRST &&
                   FRL_PLUGIN_CHANNELS_LAST == (int)FRL_CHANNELS_LAST,
               "a plug-in's orders of channels are cast");

static frl_plugin_host *host_of(frl_plugin_env *shared) {
    return (frl_plugin_host *)shared;
}

// Failing

static void keep_first_error(frl_plugin_env *shared, frl_code code, const char *format, va_list arguments) {
    frl_error *error = &host_of(shared)->error;
    if (error->code != FRL_OK)
        return;
    error->code = code;
    vsnprintf(error->message, sizeof error->message, format, arguments);
    size_t length = strlen(error->message);
    while (length && error->message[length - 1] == '\n')
        error->message[--length] = '\0';
    frl_utf8_repair_in_place(error->message);
}

FRL_PRINTF(2) static bool fail(frl_plugin_env *shared, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    keep_first_error(shared, FRL_ENV_FAILED, format, arguments);
    va_end(arguments);
    return false;
}

FRL_PRINTF(2) static bool refuse(frl_plugin_env *shared, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    keep_first_error(shared, FRL_BAD_INPUT, format, arguments);
    va_end(arguments);
    return false;
}

bool frl_plugin_host_outcome(frl_plugin_host *host, const char *function, bool returned, frl_error *error) {
    if (host->error.code == FRL_OK)
        return returned ||
               frl_fail(error, FRL_ENV_FAILED,
                        "`%s` returned false, and gave no reason to `fail`; true means success", function);
    *error = host->error;
    host->error.code = FRL_OK;
    return false;
}

static bool is_declaring(frl_plugin_env *shared, const char *function) {
    return host_of(shared)->declaring || fail(shared, "only `open` may call `%s`", function);
}

// Declaring

static void add_observation(frl_plugin_env *shared, const frl_plugin_part *given) {
    frl_plugin_host *host = host_of(shared);
    if (!is_declaring(shared, "add_observation"))
        return;
    frl_observation_part part = {.size = given->size,
                                 .count = given->count,
                                 .start = given->count ? given->start : 0,
                                 .rank = given->shape ? given->rank : -1,
                                 .critic_only = given->critic_only};
    for (int axis = 0; axis < FRL_MIN(part.rank, FRL_MAX_PART_RANK); axis++)
        part.shape[axis] = given->shape[axis];
    frl_error error;
    if (!frl_spaces_add_part(&host->env->spaces, given->name ? given->name : "", part, &error))
        refuse(shared, "%s", error.message);
}

static void add_image(frl_plugin_env *shared, const frl_plugin_image *given) {
    if (!is_declaring(shared, "add_image"))
        return;
    frl_image_array array = {given->shape ? given->rank : 0, given->shape,
                             (frl_channel_order)given->channel_order, given->stacked};
    frl_error error;
    if (given->channel_order < 0 || given->channel_order > FRL_PLUGIN_CHANNELS_LAST)
        refuse(shared, "`channel_order` is %d, which is no order of channels", given->channel_order);
    else if (!frl_spaces_add_image(&host_of(shared)->env->spaces, given->name ? given->name : "", array,
                                   &error))
        refuse(shared, "%s", error.message);
}

static void add_action(frl_plugin_env *shared, const frl_plugin_action *action) {
    frl_plugin_host *host = host_of(shared);
    if (!is_declaring(shared, "add_action"))
        return;
    if (host->dimensions == FRL_MAX_ACTION_SIZE) {
        refuse(shared, "an action may have %d dimensions", FRL_MAX_ACTION_SIZE);
        return;
    }
    int i = host->dimensions++;
    host->env->spaces.action.low[i] = action->low;
    host->env->spaces.action.high[i] = action->high;
    host->counts[i] = action->count;
    host->starts[i] = action->start;
    char *name = action->name ? FRL_NEW(&host->arena, char, strlen(action->name) + 1) : NULL;
    host->action_names[i] = name ? memcpy(name, action->name, strlen(action->name) + 1) : NULL;
}

static int add_metric(frl_plugin_env *shared, const char *name, int kind) {
    frl_plugin_host *host = host_of(shared);
    bool known = kind >= FRL_PLUGIN_EACH_STEP && kind <= FRL_PLUGIN_EPISODE_LAST;
    int metric = known ? frl_env_metric(host->env->metrics, name, (frl_metric_kind)kind) : -1;
    host->metric_count = FRL_MAX(host->metric_count, metric + 1);
    if (metric < 0 && host->declaring)
        refuse(shared,
               "cannot add the metric \"%.200s\" of kind %d: an env may have %d, each named \"reward/...\", "
               "\"termination/...\", \"info/...\" or \"" FRL_SUCCESS_METRIC "\" in up to %d bytes",
               name, kind, FRL_MAX_ENV_METRICS, FRL_MAX_ENV_METRIC_NAME_BYTES - 1);
    return metric;
}

// env_kwargs

// NULL if it is missing or null.
static const json_t *ask_for(frl_plugin_env *shared, const char *key) {
    json_object_set_new(host_of(shared)->asked, key, json_true());
    const json_t *value = json_object_get(host_of(shared)->kwargs, key);
    return json_is_null(value) ? NULL : value;
}

static double kwarg_number(frl_plugin_env *shared, const char *key, double otherwise) {
    const json_t *value = ask_for(shared, key);
    double number = json_number_value(value);
    if (json_is_number(value))
        return fabs(number) == FRL_JSON_INFINITY ? number * INFINITY : number;
    if (json_is_boolean(value))
        return json_is_true(value);
    if (value)
        refuse(shared, "env_kwargs: \"%.200s\" must be a number", key);
    return otherwise;
}

static const char *kwarg_text(frl_plugin_env *shared, const char *key, const char *otherwise) {
    const json_t *value = ask_for(shared, key);
    if (json_is_string(value))
        return json_string_value(value);
    if (value)
        refuse(shared, "env_kwargs: \"%.200s\" must be a text; put it in quotes", key);
    return otherwise;
}

static const char *kwargs_json(frl_plugin_env *shared) {
    host_of(shared)->gave_json = true;
    return host_of(shared)->task->kwargs;
}

static bool refuse_kwarg(const frl_plugin_host *host, const char *unknown, frl_error *error) {
    frl_suggestion suggestion = {.typed = unknown};
    char known[1024] = "";
    for (void *at = json_object_iter(host->asked); at; at = json_object_iter_next(host->asked, at)) {
        frl_suggest(&suggestion, json_object_iter_key(at));
        snprintf(known + strlen(known), sizeof known - strlen(known), "%s%s", known[0] ? ", " : "",
                 json_object_iter_key(at));
    }
    if (suggestion.best)
        return frl_fail(error, FRL_BAD_INPUT, "env_kwargs: unknown key \"%.200s\"; did you mean \"%s\"?",
                        unknown, suggestion.best);
    return frl_fail(error, FRL_BAD_INPUT, "env_kwargs: unknown key \"%.200s\"; this env takes %s", unknown,
                    known[0] ? known : "none");
}

static bool check_kwargs(const frl_plugin_host *host, frl_error *error) {
    for (void *at = json_object_iter(host->kwargs); at; at = json_object_iter_next(host->kwargs, at))
        if (!host->gave_json && !json_object_get(host->asked, json_object_iter_key(at)))
            return refuse_kwarg(host, json_object_iter_key(at), error);
    return true;
}

bool frl_plugin_host_begin(frl_plugin_host *host, frl_error *error) {
    host->shared = (frl_plugin_env){
        .slots = host->env->slots,
        .add_observation = add_observation,
        .add_action = add_action,
        .kwarg_number = kwarg_number,
        .kwarg_text = kwarg_text,
        .kwargs_json = kwargs_json,
        .add_metric = add_metric,
        .fail = fail,
        .refuse = refuse,
        .add_image = add_image,
    };
    json_error_t problem;
    host->kwargs = json_loads(host->task->kwargs, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
    if (!json_is_object(host->kwargs))
        return frl_fail(error, FRL_BAD_INPUT, "env_kwargs is not a JSON object");
    return (host->asked = json_object()) || frl_fail(error, FRL_NO_MEMORY, "out of memory");
}

// Checking

static bool check_box(const frl_plugin_host *host, frl_error *error) {
    const frl_action_space *box = &host->env->spaces.action;
    for (int i = 0; i < box->size; i++) {
        if (host->counts[i])
            return frl_fail(error, FRL_BAD_INPUT,
                            "action %d has a count, but the actions are a box; set `action_kind`", i);
        if (!islessequal(box->low[i], box->high[i]) || box->low[i] == INFINITY || box->high[i] == -INFINITY)
            return frl_fail(error, FRL_BAD_INPUT, "action %d spans [%g, %g], which holds no number", i,
                            box->low[i], box->high[i]);
        if (box->integer && (box->low[i] != floorf(box->low[i]) || box->high[i] != floorf(box->high[i])))
            return frl_fail(error, FRL_BAD_INPUT,
                            "action %d spans [%g, %g]; `integer_actions` needs whole bounds", i, box->low[i],
                            box->high[i]);
    }
    return true;
}

static bool finish_choices(const frl_plugin_host *host, frl_error *error) {
    frl_action_space *space = &host->env->spaces.action;
    *space = (frl_action_space){.kind = space->kind, .size = space->size};
    if (space->kind == FRL_ACTION_DISCRETE) {
        if (space->size != 1)
            return frl_fail(error, FRL_BAD_INPUT,
                            "a discrete action has 1 dimension, not %d; use FRL_PLUGIN_MULTI_DISCRETE",
                            space->size);
        space->count = host->counts[0];
        space->start = host->starts[0];
    } else if (space->kind == FRL_ACTION_MULTI_DISCRETE) {
        size_t bytes = FRL_MIN(space->size, FRL_MAX_MULTI_DISCRETE_SIZE) * sizeof(int);
        memcpy(space->counts, host->counts, bytes);
        memcpy(space->starts, host->starts, bytes);
    }
    return frl_check_choices(space, error);
}

static bool finish_actions(const frl_plugin_host *host, frl_error *error) {
    const frl_plugin_env *shared = &host->shared;
    frl_spaces *spaces = &host->env->spaces;
    if (shared->action_kind < 0 || shared->action_kind >= FRL_ACTION_KINDS)
        return frl_fail(error, FRL_BAD_INPUT, "`action_kind` is %d, which is no kind of action",
                        shared->action_kind);
    if (!host->dimensions)
        return frl_fail(error, FRL_BAD_INPUT, "there is no action; call `add_action` in `open`");
    spaces->action.kind = (frl_action_kind)shared->action_kind;
    spaces->action.size = host->dimensions;
    spaces->action.integer = shared->integer_actions;
    if (!(spaces->action.kind == FRL_ACTION_BOX ? check_box : finish_choices)(host, error))
        return false;

    frl_spaces_name_actions(spaces, host->action_names);
    if (!shared->action_shape)
        return true;
    if (shared->action_rank < 0 || shared->action_rank > FRL_MAX_PART_RANK)
        return frl_fail(error, FRL_BAD_INPUT, "the action has %d axes, and may have %d; reshape it",
                        shared->action_rank, FRL_MAX_PART_RANK);
    spaces->layout.action_is_shaped = true;
    spaces->layout.action_rank = shared->action_rank;
    memcpy(spaces->layout.action_shape, shared->action_shape, shared->action_rank * sizeof(int));
    return true;
}

static bool check_names(const frl_layout *layout, frl_error *error) {
    for (int i = 0; i < layout->part_count; i++) {
        const frl_observation_part *part = &layout->parts[i];
        bool continues = i > 0 && strcmp(part->name, part[-1].name) == 0 &&
                         !(part->rank == 1 && part->shape[0] == part->size) && !part->image.frames;
        for (int earlier = 0; earlier < i && !continues; earlier++)
            if (strcmp(layout->parts[earlier].name, part->name) == 0)
                return frl_fail(error, FRL_BAD_INPUT,
                                "two parts of the observation are named \"%s\"; give each its own name",
                                part->name);
    }
    return true;
}

static bool check_state(const frl_plugin_host *host, frl_error *error) {
    const frl_plugin_env *shared = &host->shared;
    if (!host->task->plugin->save != !shared->state_bytes)
        return frl_fail(error, FRL_BAD_INPUT,
                        "`state_bytes`, `save` and `restore` go together; set all or none");
    if (shared->state_bytes > FRL_MAX_ACTOR_MESSAGE_BYTES / 2)
        return frl_fail(error, FRL_BAD_INPUT, "`state_bytes` is %zu, and may be %d", shared->state_bytes,
                        FRL_MAX_ACTOR_MESSAGE_BYTES / 2);
    if (!isfinite(shared->control_seconds) || shared->control_seconds < 0)
        return frl_fail(error, FRL_BAD_INPUT, "`control_seconds` is %g; leave it 0 if it is unknown",
                        shared->control_seconds);
    return true;
}

bool frl_plugin_host_finish(frl_plugin_host *host, frl_error *error) {
    frl_spaces *spaces = &host->env->spaces;
    if (!spaces->layout.part_count)
        return frl_fail(error, FRL_BAD_INPUT, "there is no observation; call `add_observation` in `open`");
    return check_kwargs(host, error) && check_names(&spaces->layout, error) && finish_actions(host, error) &&
           (!host->shared.masked || frl_spaces_add_mask(spaces, error)) &&
           frl_spaces_check_layout(spaces, error) && check_state(host, error);
}
