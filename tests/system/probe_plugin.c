// A plug-in that misbehaves as its env_kwargs ask. It cannot save its state.
#include "core/env/plugin/plugin.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static bool open_env(frl_plugin_env *env) {
    env->add_observation(env, &(frl_plugin_part){.size = (int)env->kwarg_number(env, "size", 2)});
    env->add_action(env, &(frl_plugin_action){.low = -1, .high = 1});
    env->data = (void *)env->kwarg_text(env, "fault", "none");
    const char *needed = env->kwarg_text(env, "needs", ".");
    puts("the probe is opening");
    if (strcmp(env->data, "killed in open") == 0)
        raise(SIGKILL);
    return access(needed, F_OK) == 0 || env->fail(env, "there is no %s", needed);
}

static bool reset(frl_plugin_env *env, int slot, uint64_t seed) {
    for (int i = 0; i < env->observation_size; i++)
        env->observations[slot * env->observation_size + i] = (float)frl_plugin_uniform(&seed, -1, 1);
    return true;
}

static bool step(frl_plugin_env *env) {
    if (strcmp(env->data, "killed in step") == 0)
        raise(SIGKILL);
    for (int slot = 0; slot < env->slots; slot++) {
        if (env->idle[slot])
            continue;
        reset(env, slot, env->seeds[slot]);
        env->rewards[slot] = env->observations[(size_t)slot * env->observation_size] + env->actions[slot];
    }
    return true;
}

const frl_plugin *frl_plugin_entry(void) {
    static const frl_plugin plugin = {.version = FRL_PLUGIN_VERSION,
                                      .max_episode_steps = 10,
                                      .open = open_env,
                                      .reset = reset,
                                      .step = step};
    return &plugin;
}
