#include "core/env/task/task_env.h"

#include "core/env/mujoco/guard.h"
#include "core/env/task/simulation.h"
#include "core/env/task/slot_model.h"

#include <stdlib.h>
#include <string.h>

// The arguments of a call, on their way through the guard.
typedef struct {
    frl_env *env;
    int slot;
    frl_rng *rng;
    const frl_env_step *step;
} guarded_call;

static void plan(frl_simulation *sim) {
    const frl_task_program *programs = sim->task->programs;
    for (int i = 0; i < FRL_TASK_PHASES; i++)
        sim->reads |= programs[i].reads;
    sim->randomized = programs[FRL_RANDOMIZE].writes;

    const frl_task_program *control = &programs[FRL_CONTROL];
    sim->has_feedback = control->draws || (control->reads & ~frl_sources_with(FRL_KEPT | FRL_PARAMETER));

    // A delayed sensor or a plug-in may need every physics step.
    const mjModel *model = &sim->model;
    sim->spares_sensors = model->nsensor > 0 && model->nhistory == 0 && model->nplugin == 0 &&
                          !(model->opt.disableflags & mjDSBL_SENSOR) &&
                          !(control->reads & FRL_ONLY(FRL_SOURCE_SENSORS));
}

static void register_metrics(frl_env *env, frl_simulation *sim) {
    static const frl_metric_kind kinds[FRL_TASK_TERM_KINDS] = {[FRL_TERMINATIONS] = FRL_EPISODE_SUM,
                                                               [FRL_REWARDS] = FRL_EPISODE_SUM,
                                                               [FRL_INFO] = FRL_EACH_REPORT,
                                                               [FRL_SUCCESS] = FRL_EPISODE_LAST};
    for (int kind = FRL_TERMINATIONS; kind < FRL_TASK_TERM_KINDS; kind++) {
        const frl_task_terms *terms = &sim->task->terms[kind];
        sim->metrics[kind] = FRL_NEW(&sim->arena, int, terms->count);
        for (int i = 0; sim->metrics[kind] && i < terms->count; i++)
            sim->metrics[kind][i] = frl_env_metric(env->metrics, terms->items[i].metric, kinds[kind]);
    }
}

static void make_robot(frl_simulation *sim, frl_robot *r, double *registers) {
    const frl_compiled_task *task = sim->task;
    *r = (frl_robot){
        .machine = {.registers = registers, .refresh = frl_robot_refresh},
        .simulation = sim,
        .model = sim->randomized ? frl_slot_model_create(&sim->arena, task->model) : &sim->model,
        .memory = FRL_NEW(&sim->arena, double, task->memory_size),
        .observation = FRL_NEW(&sim->arena, float, task->spaces.observation_size),
    };
    if (sim->arena.failed)
        return;
    r->data = mj_makeData(r->model);
    frl_sources_locate(r->model, r->data, r->memory, r->machine.arrays);
}

static bool make_robots(void *context, frl_error *error) {
    frl_env *env = context;
    frl_simulation *sim = env->data;
    double *registers = FRL_NEW(&sim->arena, double, sim->task->register_count);
    sim->scratch_state = FRL_NEW(&sim->arena, mjtNum, mj_stateSize(&sim->model, mjSTATE_INTEGRATION));
    if (sim->randomized & frl_sources_with(FRL_INERTIAL))
        sim->scratch_data = mj_makeData(&sim->model);

    size_t shared_bytes = sim->arena.bytes;
    sim->robots = FRL_NEW(&sim->arena, frl_robot, env->slots);
    for (int slot = 0; slot < env->slots && !sim->arena.failed; slot++)
        make_robot(sim, &sim->robots[slot], registers);
    if (sim->arena.failed)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory for %d slots", env->slots);

    const frl_robot *first = &sim->robots[0];
    frl_sources_locate(&sim->model, first->data, NULL, sim->original);
    env->state_bytes = frl_robot_state_bytes(first);
    env->slot_bytes = (sim->arena.bytes - shared_bytes) / env->slots + sizeof(mjData) +
                      (size_t)first->data->nbuffer; // MuJoCo's arena is barely touched
    return true;
}

bool frl_task_env_open(frl_env *env, frl_compiled_task *task, bool give, frl_error *error) {
    frl_simulation *sim = malloc(sizeof *sim);
    if (!sim) {
        frl_task_free(give ? task : NULL);
        return frl_fail(error, FRL_NO_MEMORY, "out of memory");
    }
    *sim = (frl_simulation){.task = task, .own_task = give ? task : NULL, .model = *task->model};
    env->data = sim;
    env->spaces = task->spaces;
    env->control_seconds = task->model->opt.timestep * task->frame_skip;
    plan(sim);
    register_metrics(env, sim);
    return frl_mujoco_guard(make_robots, env, error);
}

void frl_task_env_close(frl_env *env) {
    frl_simulation *sim = env->data;
    if (!sim)
        return;
    for (int slot = 0; sim->robots && slot < env->slots; slot++)
        mj_deleteData(sim->robots[slot].data);
    mj_deleteData(sim->scratch_data);
    frl_task_free(sim->own_task);
    frl_arena_free(&sim->arena);
    free(sim);
}

static void copy_observation(const frl_env *env, int slot, float *out) {
    const frl_simulation *sim = env->data;
    memcpy(out, sim->robots[slot].observation, env->spaces.observation_size * sizeof *out);
}

static bool reset_slot(void *context, frl_error *error) {
    const guarded_call *call = context;
    const frl_simulation *sim = call->env->data;
    return frl_robot_reset(&sim->robots[call->slot], call->rng, error);
}

bool frl_task_env_reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    if (!frl_mujoco_guard(reset_slot, &(guarded_call){.env = env, .slot = slot, .rng = rng}, error))
        return false;
    copy_observation(env, slot, observation);
    return true;
}

static bool step_slots(void *context, frl_error *error) {
    const guarded_call *call = context;
    const frl_env *env = call->env;
    for (int slot = 0; slot < env->slots; slot++) {
        if (frl_slot_is_idle(call->step, slot))
            continue;
        if (!frl_robot_step(env, slot, call->step, error))
            return false;
        copy_observation(env, slot, call->step->observations + (size_t)slot * env->spaces.observation_size);
    }
    return true;
}

bool frl_task_env_step(frl_env *env, const frl_env_step *step, frl_error *error) {
    return frl_mujoco_guard(step_slots, &(guarded_call){.env = env, .step = step}, error);
}

bool frl_task_slot(const frl_env *env, int slot, const mjModel **model, const mjData **data) {
    if (env->type->step != frl_task_env_step)
        return false;
    const frl_simulation *sim = env->data;
    *model = sim->robots[slot].model;
    *data = sim->robots[slot].data;
    return true;
}
