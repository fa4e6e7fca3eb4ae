#include "core/env/task/bundled_task.h"

#include "core/env/mujoco/bundled_model.h"
#include "core/env/task/task_env.h"
#include "core/env/task_pack.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    frl_env_type type;
    frl_compiled_task *task;
    uint64_t hash;
    char id[];
} loaded_task;

static mjModel *load_model(const void *bundle, const char *path, frl_spec_edit edit, frl_error *error) {
    (void)path; // packing has followed it
    return frl_bundled_model_load(bundle, edit.apply, edit.context, error);
}

static bool open_env(frl_env *env, frl_error *error) {
    return frl_task_env_open(env, ((const loaded_task *)env->type->task)->task, false, error);
}

static bool give_hash(const frl_env_type *type, uint64_t *hash, frl_error *error) {
    (void)error;
    *hash = ((const loaded_task *)type->task)->hash;
    return true;
}

static void unload(const frl_env_type *type) {
    loaded_task *loaded = (loaded_task *)type->task;
    frl_task_free(loaded->task);
    free(loaded);
}

static const frl_env_type *compile_bundle(const frl_env_spec *spec, const frl_bundle *bundle,
                                          frl_error *error) {
    const frl_bundled_file *file = frl_bundle_task(bundle);
    frl_compiled_task *task = frl_task_compile(
        &(frl_task_file){spec->id, file->data, file->size, spec->kwargs, load_model, bundle}, error);
    if (!task)
        return NULL;
    size_t id_bytes = strlen(spec->id) + 1;
    loaded_task *loaded = malloc(sizeof *loaded + id_bytes);
    if (!loaded) {
        frl_task_free(task);
        frl_error_set(error, FRL_NO_MEMORY, "out of memory");
        return NULL;
    }
    loaded->task = task;
    loaded->hash = frl_bundle_hash(bundle);
    loaded->type = (frl_env_type){
        .id = memcpy(loaded->id, spec->id, id_bytes),
        .summary = "A task file (MuJoCo)",
        .max_episode_steps = task->max_episode_steps,
        .task = loaded,
        .model_hash = give_hash,
        .open = open_env,
        .unload = unload,
        FRL_TASK_ENV,
    };
    return &loaded->type;
}

const frl_env_type *frl_task_load(const frl_env_spec *spec, frl_error *error) {
    frl_buffer packed = {0};
    frl_bundle *bundle = NULL;
    if (spec->bundle)
        bundle = frl_bundle_open(spec->bundle, spec->bundle_bytes, error);
    else if (frl_task_pack(spec->id, &packed, error))
        bundle = frl_bundle_open(packed.data, packed.size, error);
    const frl_env_type *type = bundle ? compile_bundle(spec, bundle, error) : NULL;
    frl_bundle_close(bundle);
    frl_buffer_free(&packed);
    return type;
}
