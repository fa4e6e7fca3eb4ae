// A plug-in or a Python env behind flat functions, driven as an actor drives it. See env_driver.py.
#include "client/library/program.h"
#include "core/base/arena.h"
#include "core/env/load.h"
#include "core/env/stepper.h"
#include "core/env/wrapper.h"
#include "core/policy/json.h"
#include "core/replay/chunk.h"

#include <stdlib.h>

typedef struct {
    // As env_driver.py has them.
    float *actions, *observations, *rewards;
    uint8_t *flags;
    int action_size, observation_size;

    const frl_env_type *type;
    frl_env_wrapper wrapper;
    frl_stepper stepper;
    frl_rng *rngs;
    frl_arena arena;
    char *text;
} frl_driver;

frl_driver *frl_driver_open(frl_python_finder *find, const frl_env_spec *spec, int first_slot, int slots,
                            const int counts[3], frl_error *error);
void frl_driver_close(frl_driver *driver);
bool frl_driver_reset(frl_driver *driver, int slot, frl_error *error);
bool frl_driver_step(frl_driver *driver, frl_error *error);
bool frl_driver_run(frl_driver *driver, int steps, frl_error *error);
const char *frl_driver_spaces(frl_driver *driver);
const char *frl_driver_metrics(frl_driver *driver);

static const frl_env_type *load(frl_python_finder *find, const frl_env_spec *spec, frl_error *error) {
    frl_plugin_source source = {0};
    if (frl_env_kind_of(spec->id) != FRL_ENV_PYTHON)
        return frl_env_load(frl_builtin_envs(), spec, error);
    return find(spec->id, spec->kwargs, spec->atari_wrapper, &source, error)
               ? frl_plugin_type_create(source, spec, error)
               : NULL;
}

frl_driver *frl_driver_open(frl_python_finder *find, const frl_env_spec *spec, int first_slot, int slots,
                            const int counts[3], frl_error *error) {
    frl_driver *d = calloc(1, sizeof *d);
    frl_transforms transforms = {
        .max_episode_steps = counts[0], .action_repeat = counts[1], .frame_stack = counts[2]};
    d->type = load(find, spec, error);
    frl_env *env =
        d->type ? frl_env_create(frl_env_wrap(&d->wrapper, d->type, transforms), slots, error) : NULL;
    if (!env) {
        frl_driver_close(d);
        return NULL;
    }
    d->stepper = (frl_stepper){
        .env = env, .episode_steps = FRL_NEW(&d->arena, int64_t, slots), .unit = "slot", .first = first_slot};
    d->action_size = env->spaces.action.size;
    d->observation_size = env->spaces.observation_size;
    d->actions = FRL_NEW(&d->arena, float, slots * d->action_size);
    d->observations = FRL_NEW(&d->arena, float, slots * d->observation_size);
    d->rewards = FRL_NEW(&d->arena, float, slots);
    d->flags = FRL_NEW(&d->arena, uint8_t, slots);
    d->rngs = FRL_NEW(&d->arena, frl_rng, slots);
    for (int slot = 0; slot < slots; slot++)
        d->rngs[slot] = frl_rng_for(0, FRL_STREAM_ENV, first_slot + slot);
    return d;
}

void frl_driver_close(frl_driver *driver) {
    frl_env_destroy(driver->stepper.env);
    frl_env_unload(driver->type);
    frl_arena_free(&driver->arena);
    free(driver->text);
    free(driver);
}

bool frl_driver_reset(frl_driver *driver, int slot, frl_error *error) {
    float *observation = driver->observations + (size_t)slot * driver->observation_size;
    return frl_stepper_reset(&driver->stepper, slot, &driver->rngs[slot], observation, error);
}

bool frl_driver_step(frl_driver *driver, frl_error *error) {
    frl_env_step step = {driver->actions, driver->rngs,  driver->observations,
                         driver->rewards, driver->flags, NULL};
    return frl_stepper_step(&driver->stepper, &step, error);
}

// With the same actions throughout, and a reset after each end.
bool frl_driver_run(frl_driver *driver, int steps, frl_error *error) {
    for (int step = 0; step < steps; step++) {
        if (!frl_driver_step(driver, error))
            return false;
        for (int slot = 0; slot < driver->stepper.env->slots; slot++)
            if (driver->flags[slot] & FRL_STEP_ENDED && !frl_driver_reset(driver, slot, error))
                return false;
    }
    return true;
}

static const char *keep_text(frl_driver *driver, json_t *value) {
    free(driver->text);
    driver->text = json_dumps(value, 0);
    json_decref(value);
    return driver->text;
}

const char *frl_driver_spaces(frl_driver *driver) {
    return keep_text(driver, frl_spaces_to_json(&driver->stepper.env->spaces));
}

// The mean of each since the last call.
const char *frl_driver_metrics(frl_driver *driver) {
    json_t *means = json_object();
    frl_env_totals totals = frl_env_metrics_take(driver->stepper.env->metrics);
    for (const frl_env_total *total = totals.items; total < totals.items + totals.count; total++)
        json_object_set_new(means, total->name, json_real(total->sum / (double)total->count));
    return keep_text(driver, means);
}
