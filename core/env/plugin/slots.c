// Runs a plug-in's slots. The plug-in has arrays of its own, with raw observations, which never move.
#include "core/env/plugin/host.h"

#include "core/policy/layout.h"
#include "core/policy/layout_images.h"
#include "core/replay/chunk.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static bool allocate_arrays(frl_plugin_host *host, frl_error *error) {
    const frl_spaces *spaces = &host->env->spaces;
    frl_plugin_env *shared = &host->shared;
    for (int i = 0; i < spaces->layout.part_count; i++)
        shared->observation_size += frl_part_raw_size(&spaces->layout.parts[i]);
    shared->pixels_size = frl_raw_pixel_bytes(spaces);
    shared->action_size = spaces->action.size;
    shared->mask_size = spaces->mask_size;
    shared->metrics_size = FRL_MAX_ENV_METRICS;

    frl_arena *arena = &host->arena;
    size_t slots = shared->slots;
    shared->idle = host->idle = FRL_NEW(arena, bool, slots);
    shared->actions = host->actions = FRL_NEW(arena, float, slots * shared->action_size);
    shared->seeds = host->seeds = FRL_NEW(arena, uint64_t, slots);
    shared->observations = FRL_NEW(arena, float, slots * shared->observation_size);
    shared->pixels = FRL_NEW(arena, uint8_t, slots * shared->pixels_size);
    shared->masks = FRL_NEW(arena, bool, slots * shared->mask_size);
    shared->rewards = FRL_NEW(arena, float, slots);
    shared->terminated = FRL_NEW(arena, bool, slots);
    shared->truncated = FRL_NEW(arena, bool, slots);
    shared->lost_life = FRL_NEW(arena, bool, slots);
    shared->metrics = FRL_NEW(arena, double, slots *FRL_MAX_ENV_METRICS);
    if (arena->failed)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory for %zu slots", slots);
    for (size_t i = 0; i < slots * FRL_MAX_ENV_METRICS; i++)
        shared->metrics[i] = NAN; // for no value
    return true;
}

static bool open_slots(frl_env *env, frl_error *error) {
    frl_plugin_host *host = env->data = calloc(1, sizeof *host);
    if (!host)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory");
    host->env = env;
    host->task = env->type->task;
    if (!frl_plugin_host_begin(host, error))
        return false;

    host->entered = host->declaring = true;
    bool returned = host->task->plugin->open(&host->shared);
    host->declaring = false;
    if (!frl_plugin_host_outcome(host, "open", returned, error) || !frl_plugin_host_finish(host, error) ||
        !allocate_arrays(host, error))
        return false;
    env->state_bytes = host->shared.state_bytes;
    env->slot_bytes = host->arena.bytes / env->slots + env->state_bytes;
    env->control_seconds = host->shared.control_seconds;
    return true;
}

static void close_slots(frl_env *env) {
    frl_plugin_host *host = env->data;
    if (!host)
        return;
    if (host->entered && host->task->plugin->close)
        host->task->plugin->close(&host->shared);
    json_decref(host->kwargs);
    json_decref(host->asked);
    frl_arena_free(&host->arena);
    free(host);
}

static bool refuse_choice(const frl_observation_part *part, int index, float value, frl_error *error) {
    frl_error_set(error, FRL_ENV_FAILED, "%.9g is not a whole number from %d to %d: the env gave bad data",
                  value, part->start, part->start + part->count - 1);
    char where[32] = "";
    if (part->rank > 0)
        snprintf(where, sizeof where, ", number %d", index);
    if (part->name[0])
        frl_error_prefix(error, "observation \"%s\"%s", part->name, where);
    else
        frl_error_prefix(error, "the observation%s", where);
    return false;
}

// `first` is the place of the part's first number in the array of its name.
static bool encode_choices(const frl_observation_part *part, int first, const float *raw, float *encoded,
                           frl_error *error) {
    memset(encoded, 0, frl_part_encoded_size(part) * sizeof *encoded);
    for (int i = 0; i < part->size; i++) {
        double choice = (double)raw[i] - part->start;
        if (!(choice >= 0 && choice < part->count && choice == (int)choice))
            return refuse_choice(part, first + i, raw[i], error);
        encoded[i * part->count + (int)choice] = 1;
    }
    return true;
}

static bool take_observation(const frl_plugin_host *host, int slot, float *observation, frl_error *error) {
    const frl_plugin_env *shared = &host->shared;
    const frl_layout *layout = &host->env->spaces.layout;
    if (shared->pixels_size)
        frl_encode_pixels(&host->env->spaces, shared->pixels + (size_t)slot * shared->pixels_size,
                          observation);
    const float *raw = shared->observations + (size_t)slot * shared->observation_size;
    for (int i = 0, first = 0; i < layout->part_count; i++) {
        const frl_observation_part *part = &layout->parts[i];
        if (part->count)
            first = i > 0 && strcmp(part->name, part[-1].name) == 0 ? first + part[-1].size : 0;
        if (!part->count)
            memcpy(observation, raw, frl_part_raw_size(part) * sizeof *raw);
        else if (!encode_choices(part, first, raw, observation, error))
            return false;
        raw += frl_part_raw_size(part);
        observation += frl_part_encoded_size(part);
    }
    const uint8_t *mask = (const uint8_t *)shared->masks + (size_t)slot * shared->mask_size;
    for (int i = 0; i < shared->mask_size; i++)
        observation[i] = mask[i] ? 1 : 0;
    return true;
}

static void take_metrics(const frl_plugin_host *host, int slot) {
    double *values = host->shared.metrics + (size_t)slot * FRL_MAX_ENV_METRICS;
    for (int metric = 0; metric < host->metric_count; metric++) {
        frl_env_report(host->env->metrics, slot, metric, values[metric]);
        values[metric] = NAN;
    }
}

static bool reset_slot(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    frl_plugin_host *host = env->data;
    bool returned = host->task->plugin->reset(&host->shared, slot, frl_rng_bits(rng));
    take_metrics(host, slot);
    return frl_plugin_host_outcome(host, "reset", returned, error) &&
           take_observation(host, slot, observation, error);
}

static bool blame(frl_env *env, int slot) {
    env->failed_slot = slot >= 0 && slot < env->slots ? slot : -1;
    return false;
}

static bool step_slots(frl_env *env, const frl_env_step *step, frl_error *error) {
    frl_plugin_host *host = env->data;
    frl_plugin_env *shared = &host->shared;
    memcpy(host->actions, step->actions, (size_t)env->slots * shared->action_size * sizeof(float));
    frl_round_actions(&env->spaces.action, env->slots, host->actions); // for those that no policy chose
    for (int slot = 0; slot < env->slots; slot++) {
        host->idle[slot] = frl_slot_is_idle(step, slot);
        host->seeds[slot] = host->idle[slot] ? 0 : frl_rng_bits(&step->rngs[slot]);
        shared->rewards[slot] = 0;
        shared->terminated[slot] = shared->truncated[slot] = shared->lost_life[slot] = false;
    }
    shared->failed_slot = -1;
    if (!frl_plugin_host_outcome(host, "step", host->task->plugin->step(shared), error))
        return blame(env, shared->failed_slot);

    for (int slot = 0; slot < env->slots; slot++) {
        if (host->idle[slot])
            continue;
        if (!take_observation(host, slot, step->observations + (size_t)slot * env->spaces.observation_size,
                              error))
            return blame(env, slot);
        step->rewards[slot] = shared->rewards[slot];
        step->flags[slot] = (shared->terminated[slot] ? FRL_STEP_TERMINATED : 0) |
                            (shared->truncated[slot] ? FRL_STEP_TRUNCATED : 0) |
                            (shared->terminated[slot] && shared->lost_life[slot] ? FRL_STEP_LOST_LIFE : 0);
        take_metrics(host, slot);
    }
    return true;
}

static void save_slot(const frl_env *env, int slot, void *state) {
    const frl_plugin_host *host = env->data;
    memset(state, 0,
           env->state_bytes); // so that bytes which the plug-in skips are the same in every checkpoint
    host->task->plugin->save(&host->shared, slot, state);
}

static void restore_slot(frl_env *env, int slot, const void *state) {
    frl_plugin_host *host = env->data;
    host->task->plugin->restore(&host->shared, slot, state);
}

void frl_plugin_set_functions(frl_env_type *type) {
    type->open = open_slots;
    type->close = close_slots;
    type->reset = reset_slot;
    type->step = step_slots;
    type->save = type->unsaveable ? NULL : save_slot;
    type->restore = type->unsaveable ? NULL : restore_slot;
}
