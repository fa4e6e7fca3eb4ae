#include "core/algo/algorithms.h"

#include "core/base/error.h"

#include <string.h>

static const frl_algorithm algorithms[] = {
    {"ppo", "Proximal policy optimisation", .on_policy = true, .box_actions = true, .discrete_actions = true,
     .multiple_choices = true, .build = frl_build_ppo},
    {"a2c", "Advantage actor-critic", .on_policy = true, .box_actions = true, .discrete_actions = true,
     .multiple_choices = true, .build = frl_build_a2c},
    {"reinforce", "Monte Carlo policy gradient, with or without a baseline", .on_policy = true,
     .box_actions = true, .discrete_actions = true, .multiple_choices = true, .build = frl_build_reinforce},
    {"dqn", "Deep Q-learning, also double and duelling", .discrete_actions = true, .build = frl_build_dqn},
    {"ddpg", "Deep deterministic policy gradient", .box_actions = true, .needs_bounds = true,
     .build = frl_build_td3},
    {"td3", "Twin delayed DDPG", .box_actions = true, .needs_bounds = true, .build = frl_build_td3},
    {"sac", "Soft actor-critic", .box_actions = true, .needs_bounds = true, .build = frl_build_sac},
    {"redq", "Randomised ensembled double Q-learning", .box_actions = true, .needs_bounds = true,
     .build = frl_build_redq},
    {"tqc", "Truncated quantile critics", .box_actions = true, .needs_bounds = true, .build = frl_build_tqc},
    {"crossq", "SAC with batch norm in place of target networks", .box_actions = true, .needs_bounds = true,
     .build = frl_build_crossq},
    {"bc", "Behaviour cloning", .offline = true, .box_actions = true, .discrete_actions = true,
     .multiple_choices = true, .build = frl_build_bc},
    {"cql", "Conservative Q-learning", .offline = true, .box_actions = true, .needs_bounds = true,
     .build = frl_build_cql},
    {"iql", "Implicit Q-learning", .offline = true, .box_actions = true, .build = frl_build_iql},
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

bool frl_algorithm_takes(const frl_algorithm *algorithm, frl_action_kind actions) {
    if (actions == FRL_ACTION_BOX)
        return algorithm->box_actions;
    return actions == FRL_ACTION_DISCRETE ? algorithm->discrete_actions : algorithm->multiple_choices;
}

const char *frl_algorithm_kind(const frl_algorithm *algorithm) {
    return algorithm->on_policy ? "on-policy" : algorithm->offline ? "offline" : "off-policy";
}
