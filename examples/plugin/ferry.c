// A ferry must come to rest at a buoy, in a current that it cannot measure.
//
//   cc -O2 -shared -fPIC -I PREFIX/include ferry.c -o libferry.so -lm
//   fastrl-client train ferry.yaml
#include <fastrl/plugin.h>

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double STEP_SECONDS = 0.2, DRAG = 1, MOORED_METRES = 0.3, MOORED_SPEED = 0.3;

// One slot, with the buoy at the origin. Plain data, so saving it is a copy.
typedef struct {
    double position[2], velocity[2], current[2];
} ferry;

typedef struct {
    double most_current, gusts;
    int progress_metric, fuel_metric, success_metric;
    ferry slots[];
} harbour;

static bool open_harbour(frl_plugin_env *env) {
    harbour *h = env->data = calloc(1, sizeof *h + (size_t)env->slots * sizeof(ferry));
    if (!h)
        return env->fail(env, "no memory for %d ferries", env->slots);
    h->most_current = env->kwarg_number(env, "current", 0.3);
    h->gusts = env->kwarg_number(env, "gusts", 0.1);
    if (h->most_current < 0 || h->most_current >= 1)
        return env->refuse(env, "current is %g; the engines can stem 0 to 1 m/s", h->most_current);

    env->add_observation(env, &(frl_plugin_part){.name = "position", .size = 2});
    env->add_observation(env, &(frl_plugin_part){.name = "velocity", .size = 2});
    env->add_observation(env, &(frl_plugin_part){.name = "current", .size = 2, .critic_only = true});
    env->action_kind = FRL_PLUGIN_BOX;
    env->add_action(env, &(frl_plugin_action){.name = "thrust_east", .low = -1, .high = 1});
    env->add_action(env, &(frl_plugin_action){.name = "thrust_north", .low = -1, .high = 1});

    h->progress_metric = env->add_metric(env, "reward/progress", FRL_PLUGIN_EPISODE_SUM);
    h->fuel_metric = env->add_metric(env, "reward/fuel", FRL_PLUGIN_EPISODE_SUM);
    h->success_metric = env->add_metric(env, "charts/success_rate", FRL_PLUGIN_EPISODE_LAST);
    env->state_bytes = sizeof(ferry);
    env->control_seconds = STEP_SECONDS;
    return true;
}

static void close_harbour(frl_plugin_env *env) {
    free(env->data);
}

static ferry *ferry_in(const frl_plugin_env *env, int slot) {
    return &((harbour *)env->data)->slots[slot];
}

static double length(const double vector[2]) {
    return hypot(vector[0], vector[1]);
}

static void observe(frl_plugin_env *env, int slot) {
    const ferry *f = ferry_in(env, slot);
    float *row = env->observations + (size_t)slot * env->observation_size;
    for (int axis = 0; axis < 2; axis++) {
        row[axis] = (float)f->position[axis];
        row[2 + axis] = (float)f->velocity[axis];
        row[4 + axis] = (float)f->current[axis];
    }
}

static bool reset(frl_plugin_env *env, int slot, uint64_t seed) {
    const harbour *h = env->data;
    ferry *f = ferry_in(env, slot);
    for (int axis = 0; axis < 2; axis++) {
        f->position[axis] = frl_plugin_uniform(&seed, -3, 3);
        f->current[axis] = f->velocity[axis] = frl_plugin_uniform(&seed, -h->most_current, h->most_current);
    }
    observe(env, slot);
    return true;
}

static void step_ferry(frl_plugin_env *env, int slot) {
    const harbour *h = env->data;
    ferry *f = ferry_in(env, slot);
    const float *thrust = env->actions + (size_t)slot * env->action_size;
    uint64_t seed = env->seeds[slot];

    double progress = length(f->position), fuel = 0;
    for (int axis = 0; axis < 2; axis++) {
        double gust = frl_plugin_uniform(&seed, -h->gusts, h->gusts);
        f->velocity[axis] +=
            STEP_SECONDS * (thrust[axis] + gust + DRAG * (f->current[axis] - f->velocity[axis]));
        f->position[axis] += STEP_SECONDS * f->velocity[axis];
        fuel -= 0.01 * thrust[axis] * thrust[axis];
    }
    progress -= length(f->position);
    bool moored = length(f->position) < MOORED_METRES && length(f->velocity) < MOORED_SPEED;

    observe(env, slot);
    env->rewards[slot] = (float)(progress + fuel + (moored ? 5 : 0));
    env->terminated[slot] = moored;
    frl_plugin_report(env, slot, h->progress_metric, progress);
    frl_plugin_report(env, slot, h->fuel_metric, fuel);
    frl_plugin_report(env, slot, h->success_metric, moored);
}

static bool step(frl_plugin_env *env) {
    for (int slot = 0; slot < env->slots; slot++)
        if (!env->idle[slot])
            step_ferry(env, slot);
    return true;
}

static void save(const frl_plugin_env *env, int slot, void *state) {
    memcpy(state, ferry_in(env, slot), sizeof(ferry));
}

static void restore(frl_plugin_env *env, int slot, const void *state) {
    memcpy(ferry_in(env, slot), state, sizeof(ferry));
}

const frl_plugin *frl_plugin_entry(void) {
    static const frl_plugin plugin = {
        .version = FRL_PLUGIN_VERSION,
        .max_episode_steps = 100,
        .open = open_harbour,
        .close = close_harbour,
        .reset = reset,
        .step = step,
        .save = save,
        .restore = restore,
    };
    return &plugin;
}
