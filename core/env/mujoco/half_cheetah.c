// HalfCheetah-v5: the planar runner of Wawrzynski (2009). It cannot fall, so only the time limit ends it.
#include "core/env/builtin.h"
#include "core/env/mujoco/task.h"

static const double RESET_NOISE = 0.1;
static const double EFFORT_COST = 0.1;

static void randomize(const mjModel *model, mjData *data, frl_rng *rng) {
    for (int i = 0; i < model->nq; i++)
        data->qpos[i] += frl_rng_uniform(rng, -RESET_NOISE, RESET_NOISE);
    for (int i = 0; i < model->nv; i++)
        data->qvel[i] += RESET_NOISE * frl_rng_normal(rng);
}

static double position(const mjModel *model, const mjData *data) {
    (void)model;
    return data->qpos[0];
}

static frl_mujoco_outcome score(const frl_mujoco_transition *step) {
    return (frl_mujoco_outcome){.reward = step->velocity - EFFORT_COST * step->effort};
}

static int observation_size(const mjModel *model) {
    return (int)(model->nq - 1 + model->nv);
}

// Everything but how far it has run.
static void observe(const mjModel *model, const mjData *data, float *observation) {
    observation = frl_mujoco_emit(observation, data->qpos + 1, model->nq - 1);
    frl_mujoco_emit(observation, data->qvel, model->nv);
}

static const frl_mujoco_task TASK = {
    .model_file = "half_cheetah.xml",
    .floor = "floor",
    .frame_skip = 5,
    .observation_size = observation_size,
    .randomize = randomize,
    .position = position,
    .score = score,
    .observe = observe,
};

const frl_env_type frl_half_cheetah = {
    .id = "HalfCheetah-v5",
    .summary = "Make a planar two-legged robot run (MuJoCo)",
    .max_episode_steps = 1000,
    FRL_MUJOCO_ENV(&TASK),
};
