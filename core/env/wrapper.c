#include "core/env/wrapper.h"

#include "core/base/arena.h"
#include "core/env/images.h"
#include "core/replay/chunk.h"

#include <string.h>

// Floats of the inner env's observation whose frames lie together in a stack.
typedef struct {
    size_t in_frame, in_stack, size;
} run;

typedef struct {
    frl_env *inner;
    run runs[2 + FRL_MAX_IMAGES]; // of the visible numbers, the critics', and each image
    int run_count;

    // Per slot, and saved with it.
    uint64_t *episode_steps; // of the inner env; unsigned, since a restore may bring any number
    float *stacks;           // like observations, but each run's frames are a ring
    int *oldest;             // the frame of those rings that the next one replaces

    // One step's scratch, per slot.
    float *frames;
    double *totals;
    bool *idle;

    frl_arena arena; // holds all but the inner env
} wrapped_env;

static size_t stack_bytes(const frl_env *env) {
    return env->spaces.observation_size * sizeof(float);
}

static float *stack_of(const frl_env *env, int slot) {
    const wrapped_env *w = env->data;
    return w->stacks + (size_t)slot * env->spaces.observation_size;
}

static void add_run(wrapped_env *w, int in_frame, int in_stack, int size) {
    if (size)
        w->runs[w->run_count++] = (run){in_frame, in_stack, size};
}

static void find_runs(wrapped_env *w, const frl_spaces *all) {
    const frl_spaces *one = &w->inner->spaces;
    add_run(w, 0, 0, frl_visible_size(one));
    add_run(w, frl_visible_size(one), frl_visible_size(all), one->critic_only_size);
    frl_images single = frl_images_of(one);
    frl_images stacked = frl_images_of(all);
    for (int i = 0; i < single.count; i++)
        add_run(w, single.at[i].first, stacked.at[i].first, frl_image_floats(single.at[i].image));
}

static bool wrapped_open(frl_env *env, frl_error *error) {
    const frl_env_wrapper *wrapper = env->type->task;
    frl_arena arena = {0};
    wrapped_env *w = FRL_NEW(&arena, wrapped_env, 1);
    if (!w)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory");
    *w = (wrapped_env){.inner = frl_env_open_inside(env, wrapper->inner, error), .arena = arena};
    env->data = w;
    if (!w->inner)
        return false;

    env->spaces = w->inner->spaces;
    if (!frl_transform_spaces(&(frl_transforms){.frame_stack = wrapper->frames}, &env->spaces, error))
        return false;
    find_runs(w, &env->spaces);
    env->state_bytes = sizeof *w->episode_steps + stack_bytes(env) + w->inner->state_bytes;
    env->slot_bytes = w->inner->slot_bytes + stack_bytes(env);
    env->control_seconds = w->inner->control_seconds * wrapper->repeat;

    size_t slots = env->slots;
    w->episode_steps = FRL_NEW(&w->arena, uint64_t, slots);
    w->stacks = FRL_NEW(&w->arena, float, slots * env->spaces.observation_size);
    w->oldest = FRL_NEW(&w->arena, int, slots);
    w->frames = FRL_NEW(&w->arena, float, slots * w->inner->spaces.observation_size);
    w->totals = FRL_NEW(&w->arena, double, slots);
    w->idle = FRL_NEW(&w->arena, bool, slots);
    return !w->arena.failed || frl_fail(error, FRL_NO_MEMORY, "out of memory for %d slots", env->slots);
}

static void wrapped_close(frl_env *env) {
    wrapped_env *w = env->data;
    if (!w)
        return;
    frl_env_destroy(w->inner);
    frl_arena arena = w->arena;
    frl_arena_free(&arena);
}

// Writes the slot's stack with its oldest frame first. `out` may be unaligned.
static void unroll_stack(const frl_env *env, int slot, char *out) {
    const frl_env_wrapper *wrapper = env->type->task;
    const wrapped_env *w = env->data;
    const float *stack = stack_of(env, slot);
    for (const run *r = w->runs; r < w->runs + w->run_count; r++) {
        size_t newer = w->oldest[slot] * r->size;
        size_t older = wrapper->frames * r->size - newer;
        memcpy(out + r->in_stack * sizeof(float), stack + r->in_stack + newer, older * sizeof(float));
        memcpy(out + (r->in_stack + older) * sizeof(float), stack + r->in_stack, newer * sizeof(float));
    }
    size_t mask = frl_mask_start(&env->spaces);
    memcpy(out + mask * sizeof(float), stack + mask, env->spaces.mask_size * sizeof(float));
}

// Adds the inner env's last frame to the slot's stack, and gives the stack.
static void push_frame(const frl_env *env, int slot, float *observation) {
    const frl_env_wrapper *wrapper = env->type->task;
    const wrapped_env *w = env->data;
    const frl_spaces *one = &w->inner->spaces;
    const float *frame = w->frames + (size_t)slot * one->observation_size;
    float *stack = stack_of(env, slot);
    for (const run *r = w->runs; r < w->runs + w->run_count; r++)
        memcpy(stack + r->in_stack + w->oldest[slot] * r->size, frame + r->in_frame, r->size * sizeof(float));
    memcpy(stack + frl_mask_start(&env->spaces), frame + frl_mask_start(one), one->mask_size * sizeof(float));
    w->oldest[slot] = (w->oldest[slot] + 1) % wrapper->frames;
    unroll_stack(env, slot, (char *)observation);
}

static bool wrapped_reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    const wrapped_env *w = env->data;
    float *frame = w->frames + (size_t)slot * w->inner->spaces.observation_size;
    if (!w->inner->type->reset(w->inner, slot, rng, frame, error))
        return false;
    w->episode_steps[slot] = 0;
    memset(stack_of(env, slot), 0, stack_bytes(env));
    push_frame(env, slot, observation);
    return true;
}

static bool is_still_allowed(const frl_spaces *spaces, const frl_env_step *step, size_t slot) {
    const float *mask = step->observations + slot * spaces->observation_size + frl_mask_start(spaces);
    const float *action = step->actions + slot * spaces->action.size;
    for (int i = 0; spaces->mask_size && i < spaces->action.size; i++) {
        frl_choices choices = frl_choices_of(&spaces->action, i);
        float choice = action[i] - (float)choices.start; // a policy file from outside may give any number
        if (choice < 0 || choice >= (float)choices.count || mask[(int)choice] == 0)
            return false;
        mask += choices.count;
    }
    return true;
}

// Takes in one inner step. A slot whose episode it ended, or whose action it has made forbidden, sits out the
// rest. Gives whether any slot goes on.
static bool tally(const frl_env *env, const frl_env_step *step) {
    const frl_env_wrapper *wrapper = env->type->task;
    const wrapped_env *w = env->data;
    bool going = false;
    for (int slot = 0; slot < env->slots; slot++) {
        if (w->idle[slot])
            continue;
        w->totals[slot] += step->rewards[slot];
        if (++w->episode_steps[slot] == (uint64_t)wrapper->time_limit)
            step->flags[slot] |= FRL_STEP_TRUNCATED;
        w->idle[slot] =
            (step->flags[slot] & FRL_STEP_ENDED) || !is_still_allowed(&w->inner->spaces, step, slot);
        going |= !w->idle[slot];
    }
    return going;
}

static bool wrapped_step(frl_env *env, const frl_env_step *step, frl_error *error) {
    const frl_env_wrapper *wrapper = env->type->task;
    const wrapped_env *w = env->data;
    for (int slot = 0; slot < env->slots; slot++) {
        w->idle[slot] = frl_slot_is_idle(step, slot);
        w->totals[slot] = 0;
    }

    frl_env_step inner_step = *step;
    inner_step.observations = w->frames;
    inner_step.idle = w->idle;
    for (int i = 0; i < wrapper->repeat; i++) {
        if (!w->inner->type->step(w->inner, &inner_step, error)) {
            env->failed_slot = w->inner->failed_slot;
            return false;
        }
        if (!tally(env, &inner_step))
            break;
    }

    for (int slot = 0; slot < env->slots; slot++) {
        if (frl_slot_is_idle(step, slot))
            continue;
        step->rewards[slot] = (float)w->totals[slot];
        push_frame(env, slot, step->observations + (size_t)slot * env->spaces.observation_size);
    }
    return true;
}

// A saved slot is its count of steps, its stack, and then the inner env's state.
static void wrapped_save(const frl_env *env, int slot, void *state) {
    const wrapped_env *w = env->data;
    char *stack = (char *)state + sizeof *w->episode_steps;
    memcpy(state, &w->episode_steps[slot], sizeof *w->episode_steps);
    unroll_stack(env, slot, stack);
    if (w->inner->state_bytes)
        w->inner->type->save(w->inner, slot, stack + stack_bytes(env));
}

static void wrapped_restore(frl_env *env, int slot, const void *state) {
    const wrapped_env *w = env->data;
    const char *stack = (const char *)state + sizeof *w->episode_steps;
    memcpy(&w->episode_steps[slot], state, sizeof *w->episode_steps);
    memcpy(stack_of(env, slot), stack, stack_bytes(env));
    w->oldest[slot] = 0;
    if (w->inner->state_bytes)
        w->inner->type->restore(w->inner, slot, stack + stack_bytes(env));
}

static bool wrapped_model_hash(const frl_env_type *type, uint64_t *hash, frl_error *error) {
    const frl_env_type *inner = ((const frl_env_wrapper *)type->task)->inner;
    return inner->model_hash(inner, hash, error);
}

const frl_env_type *frl_env_wrap(frl_env_wrapper *wrapper, const frl_env_type *inner,
                                 frl_transforms transforms) {
    int limit = transforms.max_episode_steps;
    if (limit != FRL_OWN_TIME_LIMIT && inner->unlimited)
        inner = inner->unlimited;
    *wrapper = (frl_env_wrapper){
        .type = *inner,
        .inner = inner,
        .time_limit = limit == FRL_OWN_TIME_LIMIT ? inner->max_episode_steps : FRL_MAX(limit, 0),
        .repeat = FRL_MAX(transforms.action_repeat, 1),
        .frames = FRL_MAX(transforms.frame_stack, 1),
    };
    frl_env_type *type = &wrapper->type;
    type->max_episode_steps = wrapper->time_limit;
    type->unload = NULL; // whoever loaded the inner type unloads it
    if (wrapper->repeat == 1 && wrapper->frames == 1)
        return type; // the caller applies a time limit, so nothing need stand between it and the env

    type->max_episode_steps = 0; // the limit may fall in the middle of a step, so `tally` applies it
    type->task = wrapper;
    type->model_hash = inner->model_hash ? wrapped_model_hash : NULL;
    type->open = wrapped_open;
    type->close = wrapped_close;
    type->reset = wrapped_reset;
    type->step = wrapped_step;
    type->save = wrapped_save;
    type->restore = wrapped_restore;
    return type;
}
