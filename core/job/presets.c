#include "core/job/presets.h"

#include "core/base/buffer.h"

#include <string.h>
#include <strings.h>

static const frl_preset presets[] = {
#include "presets.inc" // written by cmake/embed.cmake
};

const frl_preset *frl_preset_at(int index) {
    return index >= 0 && (size_t)index < FRL_COUNT(presets) ? &presets[index] : NULL;
}

const frl_preset *frl_preset_find(const char *name) {
    for (size_t i = 0; i < FRL_COUNT(presets); i++)
        if (strcasecmp(presets[i].name, name) == 0)
            return &presets[i];
    return NULL;
}

// Adds the envs that it passes over to `others`.
static bool entry_fits(const frl_yaml *entry, const char *algo, const char *env, frl_buffer *others) {
    if (strcmp(frl_yaml_find(entry, "algo")->text, algo) != 0)
        return false;
    const frl_yaml *envs = frl_yaml_find(entry, "envs");
    for (int i = 0; envs && i < envs->count; i++) {
        if (strcmp(envs->items[i].value->text, env) == 0)
            return true;
        frl_buffer_printf(others, "%s%s", others->size > 0 ? ", " : "", envs->items[i].value->text);
    }
    return !envs;
}

const frl_yaml *frl_preset_settings(const frl_yaml *name, const char *algo, const char *env, frl_arena *arena,
                                    frl_error *error) {
    const frl_preset *preset = frl_preset_find(name->text);
    const frl_yaml *entries = frl_yaml_load(arena, preset->file_name, preset->text, preset->size, error);
    if (!entries)
        return NULL;
    const frl_yaml *settings = NULL;
    frl_buffer others = {0};
    for (int i = 0; !settings && i < entries->count; i++)
        if (entry_fits(entries->items[i].value, algo, env, &others))
            settings = frl_yaml_find(entries->items[i].value, "settings");
    if (!settings)
        frl_yaml_set_error(
            name, error, "the preset %s has no settings for %s on %s; leave the preset out%s%s", preset->name,
            algo, env, others.size > 0 ? ", or use one of " : "", others.size > 0 ? others.data : "");
    frl_buffer_free(&others);
    return settings;
}
