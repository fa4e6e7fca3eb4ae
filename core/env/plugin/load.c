#include "core/env/plugin/load.h"

#include "core/base/file.h"
#include "core/env/plugin/host.h"
#include "core/job/env_settings.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    frl_env_type type; // first, for `unload`
    frl_env_type unlimited_type;
    frl_plugin_task task, unlimited_task;
    void (*release)(void);
    frl_env_name name;
    char kwargs[];
} loaded_type;

static void unload(const frl_env_type *type) {
    loaded_type *loaded = (loaded_type *)type;
    if (loaded->release)
        loaded->release();
    free(loaded);
}

static frl_env_type make_type(const char *id, const frl_plugin_task *task) {
    frl_env_type type = {.id = id,
                         .summary = "",
                         .max_episode_steps = task->plugin->max_episode_steps,
                         .expensive = task->plugin->expensive,
                         .unsaveable = !task->plugin->save,
                         .task = task};
    frl_plugin_set_functions(&type);
    return type;
}

const frl_env_type *frl_plugin_type_create(frl_plugin_source source, const frl_env_spec *spec,
                                           frl_error *error) {
    const char *kwargs = spec->kwargs && spec->kwargs[0] ? spec->kwargs : "{}";
    loaded_type *loaded = calloc(1, sizeof *loaded + strlen(kwargs) + 1);
    if (!loaded) {
        if (source.release)
            source.release();
        frl_error_set(error, FRL_NO_MEMORY, "out of memory");
        return NULL;
    }
    memcpy(loaded->kwargs, kwargs, strlen(kwargs) + 1);
    loaded->name = frl_env_name_of(spec->id);
    loaded->release = source.release;
    loaded->task = (frl_plugin_task){source.plugin, loaded->kwargs};
    loaded->type = make_type(loaded->name.text, &loaded->task);
    loaded->type.unload = unload;
    if (source.unlimited) {
        loaded->unlimited_task = (frl_plugin_task){source.unlimited, loaded->kwargs};
        loaded->unlimited_type = make_type(loaded->name.text, &loaded->unlimited_task);
        loaded->type.unlimited = &loaded->unlimited_type;
    }
    return &loaded->type;
}

static bool check_plugin(const frl_plugin *plugin, frl_error *error) {
    if (!plugin)
        return frl_fail(error, FRL_BAD_INPUT, "frl_plugin_entry returned NULL");
    if (plugin->version < 1)
        return frl_fail(error, FRL_BAD_INPUT, "its `version` is %d; set it to FRL_PLUGIN_VERSION",
                        plugin->version);
    if (plugin->version > FRL_PLUGIN_VERSION)
        return frl_fail(
            error, FRL_BAD_INPUT,
            "it was built for version %d of the plug-in interface, and this fastrl has %d; upgrade "
            "fastrl, or rebuild the plug-in with this one's fastrl/plugin.h",
            plugin->version, FRL_PLUGIN_VERSION);
    const char *missing = !plugin->open ? "open" : !plugin->reset ? "reset" : !plugin->step ? "step" : NULL;
    if (missing)
        return frl_fail(error, FRL_BAD_INPUT, "its `%s` is NULL; a plug-in needs `open`, `reset` and `step`",
                        missing);
    if (!plugin->save != !plugin->restore)
        return frl_fail(error, FRL_BAD_INPUT,
                        "it has only one of `save` and `restore`; give both or neither");
    if (plugin->max_episode_steps < 0)
        return frl_fail(error, FRL_BAD_INPUT, "its `max_episode_steps` is %d; 0 means no limit",
                        plugin->max_episode_steps);
    return true;
}

static bool find_plugin(const char *path, const frl_plugin **plugin, frl_error *error) {
    char absolute[FRL_MAX_PATH_BYTES]; // or dlopen would search the system's folders
    if (!path[0])
        return frl_fail(error, FRL_BAD_INPUT, "the library is missing; write plugin:LIB.so");
    if (!frl_path_absolute(path, absolute, error))
        return false;
    if (access(absolute, R_OK) != 0)
        return frl_fail(error, FRL_BAD_INPUT, "cannot read %s: %s", absolute, frl_errno_text(errno));
    void *library = dlopen(absolute, RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return frl_fail(error, FRL_BAD_INPUT,
                        "cannot load it: %s; build it with -shared -fPIC, and link all that it uses",
                        dlerror()); // NOLINT(concurrency-mt-unsafe): glibc keeps a text for each thread
    const frl_plugin *(*entry)(void) = (const frl_plugin *(*)(void))dlsym(library, "frl_plugin_entry");
    if (!entry)
        return frl_fail(error, FRL_BAD_INPUT,
                        "it has no frl_plugin_entry; define that in a file that includes <fastrl/plugin.h>");
    *plugin = entry();
    return check_plugin(*plugin, error);
}

const frl_env_type *frl_plugin_load(const frl_env_spec *spec, frl_error *error) {
    frl_plugin_source source = {0};
    if (find_plugin(frl_env_path(spec->id), &source.plugin, error))
        return frl_plugin_type_create(source, spec, error);
    frl_error_prefix(error, "%s", frl_env_name_of(spec->id).text);
    return NULL;
}
