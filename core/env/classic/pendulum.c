// Pendulum-v1: a uniform rod of unit mass and length, with too little torque to be lifted in one swing.
#include "core/env/builtin.h"
#include "core/env/plain.h"

#include <math.h>

static const double GRAVITY = 10;
static const double STEP_SECONDS = 0.05;
static const double MAX_SPIN = 8;
static const float MAX_TORQUE = 2;

enum { OBSERVATION_SIZE = 3 };

typedef struct {
    double angle; // from upright; never wrapped
    double spin;
} rod;

static void observe(const rod *r, float *observation) {
    observation[0] = (float)cos(r->angle);
    observation[1] = (float)sin(r->angle);
    observation[2] = (float)r->spin;
}

// The terms in the torque are single precision, as they are in Gymnasium.
static frl_plain_outcome advance(void *state, const float *action, float *observation) {
    rod *r = state;
    float torque = FRL_MIN(FRL_MAX(*action, -MAX_TORQUE), MAX_TORQUE);
    double tilt = r->angle - 2 * M_PI * floor((r->angle + M_PI) / (2 * M_PI));
    double cost = tilt * tilt + 0.1 * (r->spin * r->spin) + 0.001f * (torque * torque);

    double spin = r->spin + (1.5 * GRAVITY * sin(r->angle) + 3.0f * torque) * STEP_SECONDS;
    r->spin = FRL_MIN(FRL_MAX(spin, -MAX_SPIN), MAX_SPIN);
    r->angle += r->spin * STEP_SECONDS;
    observe(r, observation);
    return (frl_plain_outcome){.reward = -cost};
}

static bool pendulum_open(frl_env *env, frl_error *error) {
    env->spaces.observation_size = OBSERVATION_SIZE;
    env->spaces.action =
        (frl_action_space){.kind = FRL_ACTION_BOX, .size = 1, .low = {-MAX_TORQUE}, .high = {MAX_TORQUE}};
    return frl_plain_env_allocate(env, sizeof(rod), error);
}

static bool pendulum_reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    (void)error;
    rod *r = (rod *)env->data + slot;
    r->angle = frl_rng_uniform(rng, -M_PI, M_PI);
    r->spin = frl_rng_uniform(rng, -1, 1);
    observe(r, observation);
    return true;
}

static bool pendulum_step(frl_env *env, const frl_env_step *step, frl_error *error) {
    (void)error;
    return frl_plain_env_step(env, step, advance);
}

const frl_env_type frl_pendulum = {
    .id = "Pendulum-v1",
    .summary = "Swing a pendulum up and hold it there with little torque",
    .max_episode_steps = 200,
    .open = pendulum_open,
    .reset = pendulum_reset,
    .step = pendulum_step,
    FRL_PLAIN_ENV,
};
