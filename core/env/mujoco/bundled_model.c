#include "core/env/mujoco/bundled_model.h"

#include "core/env/mujoco/bundled_model_source.h"

static const frl_bundled_file *find_in_bundle(void *bundle, const char *name) {
    return frl_bundle_find(bundle, name);
}

mjModel *frl_bundled_model_load(const frl_bundle *bundle,
                                bool (*edit)(void *context, mjSpec *spec, frl_error *error), void *context,
                                frl_error *error) {
    frl_model_source source = {.find = find_in_bundle,
                               .context = (void *)bundle,
                               .model = frl_bundle_model(bundle)->name,
                               .edit = edit,
                               .edit_context = context};
    return frl_model_source_compile(&source, error);
}
