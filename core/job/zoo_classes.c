// The keys of a zoo entry that name Python classes. A few of those have a setting that does the same.
#include "core/job/zoo_keys.h"

#include <stdio.h>
#include <string.h>

// "Adam" for th.optim.Adam.
static const char *class_name(const frl_yaml *node) {
    const char *dot = strrchr(node->text, '.');
    return dot ? dot + 1 : node->text;
}

static bool fail_lacks(frl_yaml_item item, const char *remark, frl_error *error) {
    return frl_yaml_fail(item.key, error, "fastrl does not have the %s %s%s", item.key->text,
                         frl_yaml_describe(item.value).text, remark);
}

static bool is_number(const frl_yaml *node, double wanted) {
    double value = 0;
    return frl_yaml_number(node, &value) && value == wanted;
}

// Networks.

bool frl_zoo_read_features_extractor(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    return frl_zoo_read_setting(reading, item, error) || fail_lacks(item, "", error);
}

// Wrappers and callbacks: a name, {name: arguments}, or a list of those.

static bool is_flattening(const frl_yaml *name) {
    return strcmp(class_name(name), "FlattenObservation") == 0 && strstr(name->text, "gym") == name->text;
}

static bool read_frame_skip(const frl_zoo_reading *reading, const frl_yaml *name, const frl_yaml *arguments,
                            frl_error *error) {
    const frl_yaml *skip = frl_yaml_find(arguments, "skip");
    if (arguments->count > (skip ? 1 : 0))
        return frl_yaml_fail(name, error, "FrameSkip takes one argument, as in `skip: 4`");
    return frl_zoo_set(reading, "action_repeat", skip ? skip->text : "4", name, error);
}

static bool is_atari_wrapper(const frl_yaml *name) {
    return strcmp(name->text, "stable_baselines3.common.atari_wrappers.AtariWrapper") == 0;
}

// The wrapper's own sticky actions come on top of the env's, so its 0 is our `auto`.
static bool read_atari_wrapper(const frl_zoo_reading *reading, const frl_yaml *name,
                               const frl_yaml *arguments, frl_error *error) {
    if (reading->draft->settings.transforms.action_repeat > 1)
        return frl_yaml_fail(name, error, "fastrl repeats actions only outside AtariWrapper; put that first");
    bool ok = frl_zoo_set(reading, "atari_wrapper", "true", name, error);
    for (int i = 0; ok && i < arguments->count; i++) {
        frl_yaml_item argument = arguments->items[i];
        if (!argument.key)
            return frl_yaml_fail(name, error, "AtariWrapper takes arguments by name, as in `noop_max: 30`");
        char part[2 * FRL_MAX_NAME_BYTES];
        snprintf(part, sizeof part, "atari_wrapper.%s", argument.key->text);
        frl_yaml key = *argument.key;
        key.text = part;
        if (strcmp(argument.key->text, "action_repeat_probability") != 0 || !is_number(argument.value, 0))
            ok = frl_zoo_read_setting(reading, (frl_yaml_item){&key, argument.value}, error);
    }
    return ok;
}

bool frl_zoo_read_wrappers(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    bool wraps_env = strcmp(item.key->text, "env_wrapper") == 0;
    bool several = item.value->kind == FRL_YAML_LIST;
    frl_buffer lacked = {0};
    bool ok = true;
    for (int i = 0; ok && i < (several ? item.value->count : item.value->kind != FRL_YAML_NULL); i++) {
        const frl_yaml *one = several ? item.value->items[i].value : item.value;
        bool has_arguments = one->kind == FRL_YAML_MAPPING && one->count == 1;
        const frl_yaml *name = has_arguments ? one->items[0].key : one;
        if (name->kind != FRL_YAML_SCALAR)
            ok = frl_yaml_fail(one, error, "%s takes names of classes, with any arguments indented, not %s",
                               item.key->text, frl_yaml_describe(one).text);
        else if (wraps_env && strcmp(name->text, "rl_zoo3.wrappers.FrameSkip") == 0)
            ok = read_frame_skip(reading, name, has_arguments ? one->items[0].value : one, error);
        else if (wraps_env && is_atari_wrapper(name))
            ok = read_atari_wrapper(reading, name, has_arguments ? one->items[0].value : one, error);
        else if (!(wraps_env && is_flattening(name)))
            frl_buffer_printf(&lacked, "%s%.200s", lacked.size > 0 ? ", nor " : "", name->text);
    }
    if (ok && lacked.failed)
        ok = frl_fail(error, FRL_NO_MEMORY, "out of memory while reading %s", item.key->source);
    else if (ok && lacked.size > 0)
        ok = frl_yaml_fail(item.key, error, "fastrl does not have the %s %s", item.key->text, lacked.data);
    frl_buffer_free(&lacked);
    return ok;
}

// Replay.

bool frl_zoo_read_replay_class(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    if (!(item.value = frl_zoo_literal(reading, item, error)))
        return false;
    bool hindsight = strcmp(class_name(item.value), "HerReplayBuffer") == 0;
    return item.value->kind == FRL_YAML_NULL || strcmp(class_name(item.value), "ReplayBuffer") == 0 ||
           fail_lacks(item, hindsight ? ", which is hindsight experience replay (HER)" : "", error);
}

bool frl_zoo_read_replay_kwargs(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    const frl_yaml *owner = frl_yaml_find(reading->entry, "replay_buffer_class");
    if (owner && strcmp(class_name(owner), "HerReplayBuffer") == 0)
        return true; // they stand or fall with the class
    const frl_yaml *kwargs = frl_zoo_literal(reading, item, error);
    if (!kwargs || kwargs->kind != FRL_YAML_MAPPING)
        return kwargs && (kwargs->kind == FRL_YAML_NULL || fail_lacks(item, "", error));
    for (int i = 0; i < kwargs->count; i++) {
        frl_yaml_item argument = kwargs->items[i];
        bool on = false;
        if (strcmp(argument.key->text, "handle_timeout_termination") != 0 ||
            !frl_yaml_bool(argument.value, &on) || !on)
            return frl_yaml_fail(argument.key, error, "fastrl's replay does not have %s=%s",
                                 argument.key->text, frl_yaml_describe(argument.value).text);
    }
    return true;
}

// Optimisers.

static bool is_a2c(const frl_zoo_reading *reading) {
    return frl_setting_find("use_rms_prop", reading->draft->algorithm) != NULL;
}

static const frl_yaml *optimizer_class(const frl_zoo_reading *reading) {
    return frl_yaml_find(reading->policy_kwargs, "optimizer_class");
}

static bool is_rms_prop(const frl_yaml *class) {
    return strcmp(class_name(class), "RMSprop") == 0 || strcmp(class_name(class), "RMSpropTFLike") == 0;
}

// A2C's own two keys count only where no class is named.
bool frl_zoo_read_rms_prop(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    bool outranked = is_a2c(reading) && optimizer_class(reading);
    return (outranked ? frl_zoo_read_idle : frl_zoo_read_setting)(reading, item, error);
}

bool frl_zoo_read_optimizer_class(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    if (strcmp(class_name(item.value), "Adam") == 0)
        return !is_a2c(reading) || frl_zoo_set(reading, "use_rms_prop", "false", item.key, error);
    if (!is_a2c(reading) || !is_rms_prop(item.value))
        return fail_lacks(item, is_a2c(reading) ? ", only Adam, RMSprop and RMSpropTFLike" : ", only Adam",
                          error);
    const frl_yaml *kwargs = frl_yaml_find(reading->policy_kwargs, "optimizer_kwargs");
    const frl_yaml *eps = kwargs ? frl_yaml_find(kwargs, "eps") : NULL;
    bool tf_like = strcmp(class_name(item.value), "RMSpropTFLike") == 0;
    return frl_zoo_set(reading, "use_rms_prop", "true", item.key, error) &&
           frl_zoo_set(reading, "rms_prop_tf_like", tf_like ? "true" : "false", item.key, error) &&
           frl_zoo_set(reading, "rms_prop_eps", eps ? eps->text : "1e-8", item.key, error); // PyTorch's
}

// Given any arguments, Stable-Baselines3 leaves the rest at PyTorch's defaults, and not at its own.
static bool is_our_adam(const frl_algorithm *algorithm, const frl_yaml *kwargs) {
    double our_eps = algorithm->on_policy ? 1e-5 : 1e-8;
    double our_beta = strcmp(algorithm->name, "crossq") == 0 ? 0.5 : 0.9;
    const frl_yaml *eps = frl_yaml_find(kwargs, "eps");
    const frl_yaml *betas = frl_yaml_find(kwargs, "betas");
    return (eps ? is_number(eps, our_eps) : our_eps == 1e-8) &&
           (betas ? betas->count == 2 && is_number(betas->items[0].value, our_beta) &&
                        is_number(betas->items[1].value, 0.999)
                  : our_beta == 0.9);
}

bool frl_zoo_read_optimizer_kwargs(const frl_zoo_reading *reading, frl_yaml_item item, frl_error *error) {
    const frl_yaml *named = optimizer_class(reading);
    const frl_yaml *use_rms_prop = frl_yaml_find(reading->entry, "use_rms_prop");
    bool on = true;
    if (is_a2c(reading) && !named && !(use_rms_prop && frl_yaml_bool(use_rms_prop, &on) && !on))
        return frl_zoo_read_idle(reading, item, error); // A2C replaces them
    bool adam = !named || strcmp(class_name(named), "Adam") == 0;
    if (item.value->kind == FRL_YAML_NULL || (!adam && !is_rms_prop(named)))
        return true; // there are none, or the class is refused
    if (item.value->kind != FRL_YAML_MAPPING)
        return fail_lacks(item, "; write them like dict(eps=1e-5)", error);

    for (int i = 0; i < item.value->count; i++) {
        const char *name = item.value->items[i].key->text;
        const frl_yaml *value = item.value->items[i].value;
        bool known =
            strcmp(name, "eps") == 0 || (strcmp(name, "weight_decay") == 0 && is_number(value, 0)) ||
            (adam ? strcmp(name, "betas") == 0 : strcmp(name, "alpha") == 0 && is_number(value, 0.99));
        if (!known)
            return frl_yaml_fail(item.key, error, "fastrl's optimiser does not have %s=%s", name,
                                 frl_yaml_describe(value).text);
    }
    return !adam || is_our_adam(reading->draft->algorithm, item.value) ||
           frl_yaml_fail(
               item.key, error,
               "optimizer_kwargs change Adam's eps or betas, which fastrl keeps at Stable-Baselines3's "
               "defaults");
}
