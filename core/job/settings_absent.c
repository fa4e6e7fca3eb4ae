#include "core/job/settings_absent.h"

#include "core/base/suggest.h"

#include <string.h>
#include <strings.h>

static const frl_absent_setting absent[] = {
    {"policy_kwargs", "all", "null", "write its keys at the top level, such as net_arch and activation_fn"},
    {"tensorboard_log", "all", "null", "the run directory always holds TensorBoard events"},
    {"verbose", "all", "0", NULL},
    {"stats_window_size", "all", "100", NULL},
    {"features_extractor_kwargs", "all", "null", "only a mapping is read, such as {features_dim: 128}"},
    {"features_extractor_kwargs.normalized_image", "all", "false", "see normalize_images"},
    {"lstm_kwargs", "on-policy", "null", "the layers always have biases, and no dropout or projection"},
    {"optimizer_class", "all", NULL, "the optimiser is Adam, but for a2c's use_rms_prop"},
    {"optimizer_kwargs", "all", "null", NULL},
    {"env_wrapper", "all", "null", NULL},
    {"vec_env_wrapper", "all", "null", NULL},
    {"callback", "all", "null", NULL},
    {"normalize.gamma", "all", NULL, "rewards are normalised with the job's gamma"},
    {"normalize.epsilon", "all", "1e-8", NULL},
    {"normalize.norm_obs_keys", "all", "null", NULL},
    {"rollout_buffer_class", "on-policy", "null", NULL},
    {"rollout_buffer_kwargs", "on-policy", "null", NULL},
    {"action_noise", "ddpg td3 sac redq tqc crossq", "null", "use noise_type and noise_std"},
    {"replay_buffer_class", "off-policy", "null", "see replay_sampler, replay_storage and n_steps"},
    {"replay_buffer_kwargs", "off-policy", "null", NULL},
    {"optimize_memory_usage", "off-policy", "false", "replay always stores each observation once"},
};

// What other trainers call our settings. These are only suggested, since meanings differ in detail.
static const struct {
    const char *theirs, *ours;
} synonyms[] = {
    {"algorithm", "algo"},
    {"env_id", "env"},
    {"environment", "env"},
    {"total_timesteps", "steps"},
    {"num_envs", "n_envs"},
    {"num_steps", "n_steps"},
    {"prioritized_replay", "replay_sampler"},
    {"lr", "learning_rate"},
    {"discount", "gamma"},
    {"update_epochs", "n_epochs"},
    {"clip_coef", "clip_range"},
    {"clip_vloss", "clip_range_vf"},
    {"hidden_sizes", "net_arch"},
    {"norm_adv", "normalize_advantage"},
    {"alpha", "ent_coef"},
    {"frame_skip", "action_repeat"},
    {"n_stack", "frame_stack"},
    {"time_limit", "max_episode_steps"},
    {"eval_freq", "eval_every"},
    {"n_eval_episodes", "eval_episodes"},
};

const frl_absent_setting *frl_absent_setting_at(int index) {
    return index >= 0 && (size_t)index < FRL_COUNT(absent) ? &absent[index] : NULL;
}

const char *frl_setting_suggest(const char *key, const frl_algorithm *algorithm) {
    for (size_t i = 0; i < FRL_COUNT(synonyms); i++)
        if (strcasecmp(key, synonyms[i].theirs) == 0 && frl_setting_find(synonyms[i].ours, algorithm))
            return synonyms[i].ours;
    frl_suggestion suggestion = {.typed = key};
    const frl_setting *row = NULL;
    for (int i = 0; (row = frl_setting_at(i)); i++) {
        if (algorithm && !frl_setting_default_for(row, algorithm))
            continue;
        const char *dot = strchr(row->name, '.');
        if (dot && strcmp(dot + 1, key) == 0) // a part that lost its indentation
            return row->name;
        frl_suggest(&suggestion, row->name);
        if (row->alias)
            frl_suggest(&suggestion, row->alias);
    }
    return suggestion.best;
}

static bool is_off(const char *off_text, const frl_yaml *value) {
    if (!off_text)
        return false;
    if (value->kind != FRL_YAML_SCALAR || strcmp(value->text, "None") == 0)
        return value->count == 0;
    frl_yaml off = {.kind = FRL_YAML_SCALAR, .text = off_text};
    double numbers[2];
    if (frl_yaml_number(&off, &numbers[0]))
        return frl_yaml_number(value, &numbers[1]) && numbers[0] == numbers[1];
    bool truths[2];
    return frl_yaml_bool(&off, &truths[0]) && frl_yaml_bool(value, &truths[1]) && truths[0] == truths[1];
}

static const frl_absent_setting *find_absent(const char *name, const frl_algorithm *algorithm) {
    for (size_t i = 0; i < FRL_COUNT(absent); i++)
        if (strcmp(absent[i].name, name) == 0 && frl_algos_cover(absent[i].algos, algorithm))
            return &absent[i];
    return NULL;
}

static const frl_algorithm *algorithm_with(const char *name) {
    const frl_algorithm *algorithm = NULL;
    for (int i = 0; (algorithm = frl_algorithm_at(i)); i++)
        if (frl_setting_find(name, algorithm) || find_absent(name, algorithm))
            break;
    return algorithm;
}

bool frl_absent_setting_accept(const frl_yaml *key, const frl_yaml *value, const frl_algorithm *algorithm,
                               frl_error *error) {
    const frl_absent_setting *known = find_absent(key->text, algorithm);
    if (known)
        return is_off(known->off, value) ||
               frl_yaml_fail(
                   key, error,
                   "\"%s\" is a Stable-Baselines3 setting that this version of fastrl does not have "
                   "for %s; remove it%s%s",
                   key->text, algorithm->name, known->advice ? ": " : "", known->advice ? known->advice : "");

    const char *suggestion = frl_setting_suggest(key->text, algorithm);
    const frl_algorithm *owner = algorithm_with(key->text);
    if (owner && suggestion)
        return frl_yaml_fail(key, error, "\"%s\" is a setting of %s, not of %s; did you mean \"%s\"?",
                             key->text, owner->name, algorithm->name, suggestion);
    if (owner)
        return frl_yaml_fail(key, error, "\"%s\" is a setting of %s, not of %s; remove it, or change algo",
                             key->text, owner->name, algorithm->name);
    if (suggestion)
        return frl_yaml_fail(key, error, "unknown setting %s for %s; did you mean \"%s\"?",
                             frl_yaml_describe(key).text, algorithm->name, suggestion);
    return frl_yaml_fail(key, error,
                         "unknown setting %s for %s; `fastrl-client train --help` lists the settings",
                         frl_yaml_describe(key).text, algorithm->name);
}
