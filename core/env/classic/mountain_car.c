// MountainCar-v0 and MountainCarContinuous-v0: the car of Moore (1990), too weak to climb out of its valley
// without backing up first.
#include "core/env/builtin.h"
#include "core/env/plain.h"

#include <math.h>

static const double GRAVITY = 0.0025;
static const double WALL = -1.2;
static const double MAX_POSITION = 0.6;
static const double MAX_SPEED = 0.07;

enum { OBSERVATION_SIZE = 2 };

typedef struct {
    double position, velocity;
    uint8_t single_precision; // not a bool, since a restore may bring any byte
} car;

static void observe(const car *c, float *observation) {
    observation[0] = (float)c->position;
    observation[1] = (float)c->velocity;
}

static double rounded(const car *c, double value) {
    return c->single_precision ? (float)value : value;
}

// Gives whether the car has reached the goal.
static bool drive(car *c, double acceleration, double goal, float *observation) {
    double wall = rounded(c, WALL);
    c->velocity = rounded(c, FRL_MIN(FRL_MAX(c->velocity + acceleration, -MAX_SPEED), MAX_SPEED));
    c->position = rounded(c, FRL_MIN(FRL_MAX(c->position + c->velocity, wall), MAX_POSITION));
    if (c->position == wall && c->velocity < 0)
        c->velocity = 0;
    observe(c, observation);
    return c->position >= rounded(c, goal) && c->velocity >= 0;
}

static double downhill_pull(const car *c) {
    return -GRAVITY * cos(rounded(c, 3 * c->position));
}

static frl_plain_outcome advance_discrete(void *state, const float *action, float *observation) {
    static const double POWER = 0.001;
    static const double GOAL = 0.5;
    double acceleration = (*action - 1) * POWER + downhill_pull(state);
    return (frl_plain_outcome){.reward = -1, .terminated = drive(state, acceleration, GOAL, observation)};
}

// From its first step on, Gymnasium keeps this car's state in single precision.
static frl_plain_outcome advance_continuous(void *state, const float *action, float *observation) {
    static const double POWER = 0.0015;
    static const double GOAL = 0.45;
    car *c = state;
    double pull = downhill_pull(c);
    double acceleration = fabsf(*action) <= 1 ? *action * (float)POWER + (float)pull
                                              : rounded(c, copysign(POWER, *action) + pull);
    c->single_precision = true;
    bool arrived = drive(c, acceleration, GOAL, observation);
    return (frl_plain_outcome){.reward = 100 * arrived - 0.1 * *action * *action, .terminated = arrived};
}

static bool discrete_open(frl_env *env, frl_error *error) {
    env->spaces.observation_size = OBSERVATION_SIZE;
    env->spaces.action = (frl_action_space){.kind = FRL_ACTION_DISCRETE, .size = 1, .count = 3};
    return frl_plain_env_allocate(env, sizeof(car), error);
}

static bool continuous_open(frl_env *env, frl_error *error) {
    env->spaces.observation_size = OBSERVATION_SIZE;
    env->spaces.action = (frl_action_space){.kind = FRL_ACTION_BOX, .size = 1, .low = {-1}, .high = {1}};
    return frl_plain_env_allocate(env, sizeof(car), error);
}

static bool car_reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    (void)error;
    car *c = (car *)env->data + slot;
    c->position = frl_rng_uniform(rng, -0.6, -0.4);
    c->velocity = 0;
    c->single_precision = false;
    observe(c, observation);
    return true;
}

static bool discrete_step(frl_env *env, const frl_env_step *step, frl_error *error) {
    (void)error;
    return frl_plain_env_step(env, step, advance_discrete);
}

static bool continuous_step(frl_env *env, const frl_env_step *step, frl_error *error) {
    (void)error;
    return frl_plain_env_step(env, step, advance_continuous);
}

const frl_env_type frl_mountain_car = {
    .id = "MountainCar-v0",
    .summary = "Rock a weak car out of a valley",
    .max_episode_steps = 200,
    .open = discrete_open,
    .reset = car_reset,
    .step = discrete_step,
    FRL_PLAIN_ENV,
};

const frl_env_type frl_mountain_car_continuous = {
    .id = "MountainCarContinuous-v0",
    .summary = "Rock a weak car out of a valley with little fuel",
    .max_episode_steps = 999,
    .open = continuous_open,
    .reset = car_reset,
    .step = continuous_step,
    FRL_PLAIN_ENV,
};
