#include "core/algo/algorithms.h"

#include "core/base/error.h"

#include <string.h>

static const frl_algorithm algorithms[] = {
    {"ppo", "Proximal policy optimisation", true, true, true},
    {"sac", "Soft actor-critic", false, true, false},
};

const frl_algorithm *frl_algorithm_at(int index) {
    return index >= 0 && (size_t)index < FRL_COUNT(algorithms) ? &algorithms[index] : NULL;
}

const frl_algorithm *frl_algorithm_find(const char *name) {
    for (size_t i = 0; i < FRL_COUNT(algorithms); i++)
        if (strcmp(algorithms[i].name, name) == 0)
            return &algorithms[i];
    return NULL;
}
