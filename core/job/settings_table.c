#include "core/job/settings_table.h"

#include "core/job/rows/rows.h"

#include <assert.h>
#include <string.h>

// In the order of the reference page.
static const frl_setting_rows *const subjects[] = {
    &frl_job_rows,       &frl_networks_rows,   &frl_images_rows,  &frl_recurrence_rows, &frl_learning_rows,
    &frl_on_policy_rows, &frl_off_policy_rows, &frl_dqn_td3_rows, &frl_soft_rows,       &frl_sde_rows,
    &frl_offline_rows,   &frl_replay_rows,     &frl_dataset_rows, &frl_env_rows,        &frl_atari_rows,
    &frl_running_rows,   &frl_saving_rows,
};

const frl_setting *frl_setting_at(int index) {
    for (size_t i = 0; index >= 0 && i < FRL_COUNT(subjects); index -= subjects[i++]->count)
        if (index < subjects[i]->count)
            return &subjects[i]->rows[index];
    return NULL;
}

int frl_setting_index(const frl_setting *row) {
    size_t index = 0;
    for (size_t i = 0; i < FRL_COUNT(subjects); i++) {
        size_t within = ((uintptr_t)row - (uintptr_t)subjects[i]->rows) / sizeof *row;
        index += FRL_MIN(within, (size_t)subjects[i]->count);
        if (within < (size_t)subjects[i]->count)
            break;
    }
    assert(index < FRL_MAX_SETTING_ROWS && frl_setting_at((int)index) == row);
    return (int)index;
}

static bool has_word(const char *words, const char *word) {
    size_t length = strlen(word);
    for (const char *at = strstr(words, word); at; at = strstr(at + 1, word))
        if ((at == words || at[-1] == ' ') && (at[length] == ' ' || !at[length]))
            return true;
    return false;
}

bool frl_algos_cover(const char *algos, const frl_algorithm *algorithm) {
    return has_word(algos, "all") || has_word(algos, algorithm->name) ||
           has_word(algos, frl_algorithm_kind(algorithm)) ||
           (!algorithm->offline && has_word(algos, "online"));
}

const frl_setting_default *frl_setting_default_for(const frl_setting *row, const frl_algorithm *algorithm) {
    if (row->except && frl_algos_cover(row->except, algorithm))
        return NULL;
    for (int i = 0; i < FRL_MAX_SETTING_DEFAULTS && row->defaults[i].algos; i++)
        if (frl_algos_cover(row->defaults[i].algos, algorithm))
            return &row->defaults[i];
    return NULL;
}

const char *frl_setting_default_text(const frl_setting *row, const frl_algorithm *algorithm,
                                     frl_policy_kind policy) {
    const frl_setting_default *fallback = frl_setting_default_for(row, algorithm);
    for (int i = 0; fallback && i < FRL_MAX_POLICY_DEFAULTS && row->by_policy[i].algos; i++)
        if (frl_algos_cover(row->by_policy[i].algos, algorithm) &&
            strstr(frl_policy_kind_name(policy), row->by_policy[i].policies))
            return row->by_policy[i].yaml;
    return fallback ? fallback->yaml : NULL;
}

bool frl_setting_is_changed(const char *name, const frl_settings *settings) {
    const frl_algorithm *algorithm = frl_algorithm_find(settings->algo);
    const frl_setting *row = frl_setting_find(name, algorithm);
    const char *text = row ? frl_setting_default_text(row, algorithm, settings->policy) : NULL;
    frl_arena arena = {0};
    frl_error error;
    frl_settings plain = *settings;
    const frl_yaml *value = text ? frl_yaml_load_value(&arena, "defaults", text, &error) : NULL;
    bool changed =
        value && row->type->parse(row, value, &plain, &error) &&
        memcmp(FRL_SETTING_FIELD(char, row, &plain), FRL_SETTING_FIELD(char, row, settings), row->size) != 0;
    frl_arena_free(&arena);
    return changed;
}

const frl_setting_need *frl_setting_unmet_need(const frl_setting *row, const frl_settings *settings) {
    const frl_setting_need *needs[] = {&row->needed, &row->also_needed};
    for (size_t i = 0; i < FRL_COUNT(needs); i++)
        if (needs[i]->holds && !needs[i]->holds(settings))
            return needs[i];
    return NULL;
}

const frl_setting *frl_setting_find(const char *name, const frl_algorithm *algorithm) {
    const frl_setting *row = NULL;
    for (int i = 0; (row = frl_setting_at(i)); i++) {
        bool named = strcmp(row->name, name) == 0 || (row->alias && strcmp(row->alias, name) == 0);
        if (named && (!algorithm || frl_setting_default_for(row, algorithm)))
            return row;
    }
    return NULL;
}

const char *frl_setting_part_name(const frl_setting *row, const frl_setting *whole) {
    size_t length = strlen(whole->name);
    return strncmp(row->name, whole->name, length) == 0 && row->name[length] == '.' ? row->name + length + 1
                                                                                    : NULL;
}
