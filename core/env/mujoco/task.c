#include "core/env/mujoco/task.h"

#include "core/base/arena.h"
#include "core/env/mujoco/guard.h"
#include "core/env/mujoco/model.h"
#include "core/replay/chunk.h"

#include <string.h>

typedef struct {
    frl_mujoco_scene scene;
    float *observation; // the last sound one, which stands in when the simulation blows up
} robot;

typedef struct {
    const frl_mujoco_task *task;
    mjModel *model;
    robot *robots;   // one per slot
    mjtNum *scratch; // an aligned integration state
    size_t integration_bytes, positions_bytes, observation_bytes;
    frl_arena arena;
} simulation;

// The arguments of a call, on their way through the guard.
typedef struct {
    frl_env *env;
    int slot;
    frl_rng *rng;
    const frl_env_step *step;
} guarded_call;

// FASTRL_MODELS_DIR may hold any model under a task's file name.
static bool find_parts(const frl_mujoco_task *task, const mjModel *model, int *bodies, frl_error *error) {
    static const char REMEDY[] = "it is not Gymnasium's model of this task; check FASTRL_MODELS_DIR";
    if (model->nq < task->nq || model->nv < task->nv || model->nsite < task->nsite)
        return frl_fail(error, FRL_BAD_INPUT, "%s has too few joints or sites: %s", task->model_file, REMEDY);
    for (int i = 0; i < FRL_MUJOCO_MAX_BODIES && task->bodies[i]; i++) {
        bodies[i] = mj_name2id(model, mjOBJ_BODY, task->bodies[i]);
        if (bodies[i] < 0)
            return frl_fail(error, FRL_BAD_INPUT, "%s has no body \"%s\": %s", task->model_file,
                            task->bodies[i], REMEDY);
    }
    return true;
}

// Gives the observation's size.
static int observe(const simulation *sim, const robot *r) {
    frl_mujoco_observation observation = {.values = r->observation};
    sim->task->observe(&r->scene, &observation);
    return observation.size;
}

static bool load(void *context, frl_error *error) {
    frl_env *env = context;
    simulation *sim = env->data;
    int bodies[FRL_MUJOCO_MAX_BODIES] = {0};
    sim->model = frl_mujoco_load_model(sim->task->model_file, sim->task->fixed_pairs, error);
    if (!sim->model || !frl_mujoco_action_space(sim->model, &env->spaces.action, error) ||
        !find_parts(sim->task, sim->model, bodies, error))
        return false;

    sim->integration_bytes = mj_stateSize(sim->model, mjSTATE_INTEGRATION) * sizeof(mjtNum);
    sim->scratch = frl_arena_alloc(&sim->arena, 1, sim->integration_bytes);
    sim->robots = FRL_NEW(&sim->arena, robot, env->slots);
    for (int slot = 0; slot < env->slots && !sim->arena.failed; slot++) {
        robot *r = &sim->robots[slot];
        r->scene = (frl_mujoco_scene){.model = sim->model, .data = mj_makeData(sim->model)};
        for (int i = 0; i < FRL_MUJOCO_MAX_BODIES; i++)
            r->scene.bodies[i] = r->scene.data->xpos + 3 * bodies[i];
        env->spaces.observation_size = observe(sim, r);
        r->observation = FRL_NEW(&sim->arena, float, env->spaces.observation_size);
    }
    if (sim->arena.failed)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory for %d slots", env->slots);

    sim->positions_bytes = 3 * sim->model->nbody * sizeof(mjtNum);
    sim->observation_bytes = env->spaces.observation_size * sizeof(float);
    env->state_bytes = sim->integration_bytes + 2 * sim->positions_bytes + sim->observation_bytes;
    env->slot_bytes =
        sizeof(mjData) + (size_t)sim->robots[0].scene.data->nbuffer; // its arena is barely touched
    return true;
}

bool frl_mujoco_model_hash(const frl_env_type *type, uint64_t *hash, frl_error *error) {
    if (frl_mujoco_hash_model(((const frl_mujoco_task *)type->task)->model_file, hash, error))
        return true;
    frl_error_prefix(error, "%s", type->id);
    return false;
}

bool frl_mujoco_open(frl_env *env, frl_error *error) {
    frl_arena arena = {0};
    simulation *sim = FRL_NEW(&arena, simulation, 1);
    if (!sim)
        return frl_fail(error, FRL_NO_MEMORY, "out of memory");
    *sim = (simulation){.task = env->type->task, .arena = arena};
    env->data = sim;
    return frl_mujoco_guard(load, env, error);
}

void frl_mujoco_close(frl_env *env) {
    simulation *sim = env->data;
    if (!sim)
        return;
    for (int slot = 0; sim->robots && slot < env->slots; slot++)
        mj_deleteData(sim->robots[slot].scene.data);
    mj_deleteModel(sim->model);
    frl_arena arena = sim->arena;
    frl_arena_free(&arena);
}

// Short of memory, MuJoCo drops contacts and goes on, which would train on the wrong physics.
static bool check_memory(const mjData *data, frl_error *error) {
    static const mjtWarning SHORTAGES[] = {mjWARN_CONTACTFULL, mjWARN_CNSTRFULL};
    for (size_t i = 0; i < FRL_COUNT(SHORTAGES); i++) {
        mjWarningStat seen = data->warning[SHORTAGES[i]];
        if (seen.number)
            return frl_fail(error, FRL_ENV_FAILED, "MuJoCo: %s",
                            mju_warningText(SHORTAGES[i], seen.lastinfo));
    }
    return true;
}

static void randomize(const frl_mujoco_task *task, const mjModel *model, mjData *data, frl_rng *rng) {
    for (int i = 0; i < model->nq; i++)
        data->qpos[i] += frl_rng_uniform(rng, -task->position_noise, task->position_noise);
    for (int i = 0; i < model->nv; i++)
        data->qvel[i] += task->velocity_noise *
                         (task->normal_velocities ? frl_rng_normal(rng) : frl_rng_uniform(rng, -1, 1));
    if (task->arrange)
        task->arrange(data, rng);
}

static bool reset_slot(void *context, frl_error *error) {
    const guarded_call *call = context;
    const simulation *sim = call->env->data;
    const robot *r = &sim->robots[call->slot];
    mj_resetData(sim->model, r->scene.data);
    randomize(sim->task, sim->model, r->scene.data, call->rng);
    mj_forward(sim->model, r->scene.data);
    observe(sim, r);
    return check_memory(r->scene.data, error);
}

bool frl_mujoco_reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    const simulation *sim = env->data;
    if (!frl_mujoco_guard(reset_slot, &(guarded_call){.env = env, .slot = slot, .rng = rng}, error))
        return false;
    memcpy(observation, sim->robots[slot].observation, sim->observation_bytes);
    return true;
}

static bool any_bad(const mjtNum *values, mjtSize count) {
    for (mjtSize i = 0; i < count; i++)
        if (mju_isBad(values[i]))
            return true;
    return false;
}

// MuJoCo resets an unstable simulation and leaves only a counter to show it. It looks at the state before a
// physics step, so the state after the last one is checked here.
static bool is_unstable(const mjModel *model, const mjData *data) {
    return data->warning[mjWARN_BADQPOS].number || data->warning[mjWARN_BADQVEL].number ||
           data->warning[mjWARN_BADQACC].number || any_bad(data->qpos, model->nq) ||
           any_bad(data->qvel, model->nv);
}

// Gives the step's flags.
static uint8_t simulate(const simulation *sim, robot *r, const float *action, float *reward) {
    const frl_mujoco_task *task = sim->task;
    frl_mujoco_scene *scene = &r->scene;
    scene->effort = 0;
    for (int i = 0; i < sim->model->nu; i++) {
        scene->data->ctrl[i] = action[i];
        scene->effort += (double)action[i] * action[i];
    }

    double start = task->position ? task->position(scene) : 0;
    for (int frame = 0; frame < task->frame_skip; frame++)
        mj_step(sim->model, scene->data);
    if (is_unstable(sim->model, scene->data)) {
        *reward = 0;
        return FRL_STEP_TRUNCATED | FRL_STEP_UNSTABLE; // the simulator's failure, not the task's end
    }

    if (task->reads_contact_forces)
        mj_rnePostConstraint(sim->model, scene->data);
    if (task->position)
        scene->velocity = (task->position(scene) - start) / (sim->model->opt.timestep * task->frame_skip);
    frl_mujoco_outcome outcome = task->score(scene);
    observe(sim, r);
    *reward = (float)outcome.reward;
    return outcome.terminated ? FRL_STEP_TERMINATED : 0;
}

static bool step_slots(void *context, frl_error *error) {
    const guarded_call *call = context;
    const simulation *sim = call->env->data;
    const frl_env_step *step = call->step;
    for (int slot = 0; slot < call->env->slots; slot++) {
        if (frl_slot_is_idle(step, slot))
            continue;
        robot *r = &sim->robots[slot];
        step->flags[slot] = simulate(sim, r, step->actions + slot * sim->model->nu, &step->rewards[slot]);
        memcpy(step->observations + slot * call->env->spaces.observation_size, r->observation,
               sim->observation_bytes);
        if (!check_memory(r->scene.data, error))
            return false;
    }
    return true;
}

bool frl_mujoco_step(frl_env *env, const frl_env_step *step, frl_error *error) {
    return frl_mujoco_guard(step_slots, &(guarded_call){.env = env, .step = step}, error);
}

typedef struct {
    void *data;
    size_t bytes;
} state_part;

enum { STATE_PARTS = 4 };

// Body positions lag the state by one physics step, so they cannot be computed again from it.
static void list_state(const simulation *sim, const robot *r, state_part parts[STATE_PARTS]) {
    parts[0] = (state_part){sim->scratch, sim->integration_bytes};
    parts[1] = (state_part){r->scene.data->xpos, sim->positions_bytes};
    parts[2] = (state_part){r->scene.data->xipos, sim->positions_bytes};
    parts[3] = (state_part){r->observation, sim->observation_bytes};
}

void frl_mujoco_save(const frl_env *env, int slot, void *state) {
    const simulation *sim = env->data;
    state_part parts[STATE_PARTS];
    list_state(sim, &sim->robots[slot], parts);
    mj_getState(sim->model, sim->robots[slot].scene.data, sim->scratch, mjSTATE_INTEGRATION);
    char *at = state;
    for (int i = 0; i < STATE_PARTS; at += parts[i++].bytes)
        memcpy(at, parts[i].data, parts[i].bytes);
}

void frl_mujoco_restore(frl_env *env, int slot, const void *state) {
    const simulation *sim = env->data;
    state_part parts[STATE_PARTS];
    list_state(sim, &sim->robots[slot], parts);
    mj_resetData(sim->model, sim->robots[slot].scene.data); // forgets warnings, and a step that was abandoned
    const char *at = state;
    for (int i = 0; i < STATE_PARTS; at += parts[i++].bytes)
        memcpy(parts[i].data, at, parts[i].bytes);
    mj_setState(sim->model, sim->robots[slot].scene.data, sim->scratch, mjSTATE_INTEGRATION);
}
