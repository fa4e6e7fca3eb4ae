// CartPole-v1: the cart and pole of Barto, Sutton and Anderson (1983), integrated by Euler's method.
#include "core/env/builtin.h"
#include "core/env/plain.h"

#include <math.h>

static const double GRAVITY = 9.8;
static const double POLE_MASS = 0.1;
static const double TOTAL_MASS = 1.1;
static const double HALF_LENGTH = 0.5;
static const double PUSH = 10;
static const double STEP_SECONDS = 0.02;
static const double MAX_POSITION = 2.4;
static const double MAX_ANGLE = 12 * 2 * M_PI / 360;
static const double RESET_NOISE = 0.05;

enum { OBSERVATION_SIZE = 4 };

typedef struct {
    double position, velocity, angle, spin;
} cart;

static void observe(const cart *c, float *observation) {
    observation[0] = (float)c->position;
    observation[1] = (float)c->velocity;
    observation[2] = (float)c->angle;
    observation[3] = (float)c->spin;
}

static frl_plain_outcome advance(void *state, const float *action, float *observation) {
    cart *c = state;
    double force = *action == 1 ? PUSH : -PUSH;
    double sine = sin(c->angle);
    double cosine = cos(c->angle);
    double thrust = (force + POLE_MASS * HALF_LENGTH * (c->spin * c->spin) * sine) / TOTAL_MASS;
    double inertia = HALF_LENGTH * (4.0 / 3.0 - POLE_MASS * (cosine * cosine) / TOTAL_MASS);
    double spin_rate = (GRAVITY * sine - cosine * thrust) / inertia;
    double acceleration = thrust - POLE_MASS * HALF_LENGTH * spin_rate * cosine / TOTAL_MASS;

    c->position += STEP_SECONDS * c->velocity;
    c->velocity += STEP_SECONDS * acceleration;
    c->angle += STEP_SECONDS * c->spin;
    c->spin += STEP_SECONDS * spin_rate;
    observe(c, observation);
    bool fell = fabs(c->position) > MAX_POSITION || fabs(c->angle) > MAX_ANGLE;
    return (frl_plain_outcome){.reward = 1, .terminated = fell};
}

static bool cartpole_open(frl_env *env, frl_error *error) {
    env->spaces.observation_size = OBSERVATION_SIZE;
    env->spaces.action = (frl_action_space){.kind = FRL_ACTION_DISCRETE, .size = 1, .count = 2};
    return frl_plain_env_allocate(env, sizeof(cart), error);
}

static bool cartpole_reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    (void)error;
    cart *c = (cart *)env->data + slot;
    c->position = frl_rng_uniform(rng, -RESET_NOISE, RESET_NOISE);
    c->velocity = frl_rng_uniform(rng, -RESET_NOISE, RESET_NOISE);
    c->angle = frl_rng_uniform(rng, -RESET_NOISE, RESET_NOISE);
    c->spin = frl_rng_uniform(rng, -RESET_NOISE, RESET_NOISE);
    observe(c, observation);
    return true;
}

static bool cartpole_step(frl_env *env, const frl_env_step *step, frl_error *error) {
    (void)error;
    return frl_plain_env_step(env, step, advance);
}

const frl_env_type frl_cartpole = {
    .id = "CartPole-v1",
    .summary = "Push a cart left or right to keep a pole upright",
    .max_episode_steps = 500,
    .open = cartpole_open,
    .reset = cartpole_reset,
    .step = cartpole_step,
    FRL_PLAIN_ENV,
};
