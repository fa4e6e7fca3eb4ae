// A plug-in that is also C++. Its env_kwargs choose its actions, or a mistake. An observation repeats the
// action.
#include <fastrl/plugin.h>

#include <math.h>
#include <stdio.h>
#include <string.h>

#ifndef VERSION
#define VERSION FRL_PLUGIN_VERSION
#endif

static bool makes(frl_plugin_env *env, const char *mistake) {
    return strcmp(env->kwarg_text(env, "mistake", ""), mistake) == 0;
}

// `image` is one more than its order of channels.
static void add_image(frl_plugin_env *env) {
    static const int shape[] = {1, 2, 3};
    int order = (int)env->kwarg_number(env, "image", 0) - 1;
    frl_plugin_image eye = {makes(env, "twin") ? "echo" : "eye", 3, makes(env, "shape") ? NULL : shape, order,
                            false};
    if (order >= 0)
        env->add_image(env, &eye);
}

static bool open_env(frl_plugin_env *env) {
    if (makes(env, "json"))
        return env->refuse(env, "got %s\n", env->kwargs_json(env));
    if (makes(env, "silence"))
        return false;
    env->action_kind = (int)env->kwarg_number(env, "kind", FRL_PLUGIN_DISCRETE);
    env->masked = env->kwarg_number(env, "masked", 0) != 0;
    env->integer_actions = makes(env, "integers");
    env->state_bytes = makes(env, "state");
    env->add_metric(env, makes(env, "metric") ? "losses/mine" : "info/slot", FRL_PLUGIN_EACH_STEP);

    int size = (int)env->kwarg_number(env, "size", 1);
    frl_plugin_action action = {NULL, -1, makes(env, "bounds") ? NAN : 1, env->action_kind ? 3 : 0, -1};
    for (int i = 0; i < size; i++)
        env->add_action(env, &action);
    frl_plugin_part echo = {"echo", size ? size : 1, 0, 0, makes(env, "blind"), 0, NULL};
    frl_plugin_part gear = {makes(env, "names") ? "echo" : "gear", 1, 2, 4, makes(env, "blind"), 0, NULL};
    if (!makes(env, "nothing")) {
        env->add_observation(env, &echo);
        add_image(env);
        env->add_observation(env, &gear);
    }
    return true;
}

static bool reset(frl_plugin_env *env, int slot, uint64_t seed) {
    (void)seed;
    env->observations[(slot + 1) * env->observation_size - 1] = 4;
    for (int i = 0; i < env->mask_size; i++)
        env->masks[slot * env->mask_size + i] = i % 2 == 0;
    for (int i = 0; i < env->pixels_size; i++)
        env->pixels[slot * env->pixels_size + i] = (uint8_t)(255 - slot * i);
    puts("reset");
    return true;
}

static bool step(frl_plugin_env *env) {
    if (makes(env, "step"))
        return env->fail(env, "the solver gave %d", 7);
    if (makes(env, "late"))
        env->add_action(env, NULL);
    for (int slot = 0; slot < env->slots; slot++) {
        float *row = env->observations + (size_t)slot * env->observation_size;
        memcpy(row, env->actions + (size_t)slot * env->action_size, env->action_size * sizeof *row);
        row[env->action_size] = makes(env, "choice") ? 6 : 5;
        env->rewards[slot] += 1;
        env->truncated[slot] |= slot == 1 && row[0] == 1;
        frl_plugin_report(env, slot, 0, slot);
    }
    return true;
}

const frl_plugin *frl_plugin_entry(void) {
    static const frl_plugin plugin = {VERSION, 5, false, open_env, NULL, reset, step, NULL, NULL};
    return &plugin;
}
