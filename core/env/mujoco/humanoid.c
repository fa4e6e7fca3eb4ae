// Humanoid-v5 and HumanoidStandup-v5: the biped of Tassa, Erez and Todorov (2012), which starts on its feet
// in the one and on its back in the other.
#include "core/env/builtin.h"
#include "core/env/mujoco/locomotion.h"

static const double EFFORT_COST = 0.1;
static const double CONTACT_COST = 5e-7;
static const double MAX_CONTACT_COST = 10;

static double cost(const frl_mujoco_scene *scene) {
    double contact = CONTACT_COST * frl_mujoco_squared_contact_forces(scene, INFINITY);
    return EFFORT_COST * scene->effort + FRL_MIN(contact, MAX_CONTACT_COST);
}

// Body 0 is the world, and the first six degrees of freedom are the torso's, which no motor drives.
static void observe(const frl_mujoco_scene *scene, frl_mujoco_observation *observation) {
    const mjData *data = scene->data;
    mjtSize bodies = scene->model->nbody - 1;
    frl_mujoco_emit_joints(observation, scene, 2, INFINITY);
    frl_mujoco_emit(observation, data->cinert + 10, 10 * bodies);
    frl_mujoco_emit(observation, data->cvel + 6, 6 * bodies);
    frl_mujoco_emit(observation, data->qfrc_actuator + 6, scene->model->nv - 6);
    frl_mujoco_emit(observation, data->cfrc_ext + 6, 6 * bodies);
}

static double centre_of_mass(const frl_mujoco_scene *scene) {
    double moment = 0;
    double mass = 0;
    for (int body = 0; body < scene->model->nbody; body++) {
        moment += scene->model->body_mass[body] * scene->data->xipos[3 * body];
        mass += scene->model->body_mass[body];
    }
    return moment / mass;
}

static frl_mujoco_outcome score_running(const frl_mujoco_scene *scene) {
    static const double SPEED_PAY = 1.25;
    static const double UPRIGHT_PAY = 5;
    static const double MIN_HEIGHT = 1;
    static const double MAX_HEIGHT = 2;
    bool upright = scene->data->qpos[2] > MIN_HEIGHT && scene->data->qpos[2] < MAX_HEIGHT;
    return (frl_mujoco_outcome){.reward = SPEED_PAY * scene->velocity + UPRIGHT_PAY * upright - cost(scene),
                                .terminated = !upright};
}

// The height itself is paid, not its change, though it is divided by a time.
static frl_mujoco_outcome score_rising(const frl_mujoco_scene *scene) {
    return (frl_mujoco_outcome){.reward =
                                    scene->data->qpos[2] / scene->model->opt.timestep - cost(scene) + 1};
}

#define HUMANOID_TASK                                                                        \
    .nq = 7, .nv = 6, .frame_skip = 5, .reads_contact_forces = true, .position_noise = 0.01, \
    .velocity_noise = 0.01, .observe = observe

static const frl_mujoco_task RUNNING = {
    .model_file = "humanoid.xml", .position = centre_of_mass, .score = score_running, HUMANOID_TASK};
static const frl_mujoco_task RISING = {
    .model_file = "humanoidstandup.xml", .score = score_rising, HUMANOID_TASK};

const frl_env_type frl_humanoid = {
    .id = "Humanoid-v5",
    .summary = "Make a humanoid robot run (MuJoCo)",
    .max_episode_steps = 1000,
    FRL_MUJOCO_ENV(&RUNNING),
};

const frl_env_type frl_humanoid_standup = {
    .id = "HumanoidStandup-v5",
    .summary = "Make a humanoid robot rise from the floor (MuJoCo)",
    .max_episode_steps = 1000,
    FRL_MUJOCO_ENV(&RISING),
};
