#include "client/library/catalog.h"

#include "core/env/env.h"

int frl_library_is_built_in(const char *id) {
    frl_error unknown;
    return frl_env_find(frl_builtin_envs(), id, &unknown) != NULL;
}
