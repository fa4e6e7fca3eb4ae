// Acrobot-v1: two hanging links of unit mass, length and inertia, driven only at the elbow. The equations are
// those of Sutton and Barto's book. The motion is chaotic, so sums keep the order that they have in
// Gymnasium.
#include "core/env/builtin.h"
#include "core/env/plain.h"

#include <math.h>

static const double GRAVITY = 9.8;
static const double STEP_SECONDS = 0.2;
static const double MAX_SHOULDER_SPIN = 4 * M_PI;
static const double MAX_ELBOW_SPIN = 9 * M_PI;
static const double GOAL_HEIGHT = 1;
static const double RESET_NOISE = 0.1;

enum { SHOULDER, ELBOW, SHOULDER_SPIN, ELBOW_SPIN, STATE_SIZE };
enum { OBSERVATION_SIZE = 6 };

static void observe(const double *state, float *observation) {
    observation[0] = (float)cos(state[SHOULDER]);
    observation[1] = (float)sin(state[SHOULDER]);
    observation[2] = (float)cos(state[ELBOW]);
    observation[3] = (float)sin(state[ELBOW]);
    observation[4] = (float)state[SHOULDER_SPIN];
    observation[5] = (float)state[ELBOW_SPIN];
}

static void find_rates(const double *state, double torque, double *rates) {
    double sine = sin(state[ELBOW]);
    double cosine = cos(state[ELBOW]);
    double upper_spin = state[SHOULDER_SPIN];
    double lower_spin = state[ELBOW_SPIN];
    double inertia = 0.25 + (1.25 + cosine) + 1 + 1;
    double coupling = 0.25 + 0.5 * cosine + 1;
    double lower_load = 0.5 * GRAVITY * cos(state[SHOULDER] + state[ELBOW] - M_PI / 2);
    double upper_load = -0.5 * (lower_spin * lower_spin) * sine - lower_spin * upper_spin * sine +
                        1.5 * GRAVITY * cos(state[SHOULDER] - M_PI / 2) + lower_load;
    double drive =
        torque + coupling / inertia * upper_load - 0.5 * (upper_spin * upper_spin) * sine - lower_load;

    rates[SHOULDER] = upper_spin;
    rates[ELBOW] = lower_spin;
    rates[ELBOW_SPIN] = drive / (1.25 - coupling * coupling / inertia);
    rates[SHOULDER_SPIN] = -(coupling * rates[ELBOW_SPIN] + upper_load) / inertia;
}

// One step of the classical Runge-Kutta method.
static void integrate(double *state, double torque) {
    double rates[4][STATE_SIZE];
    find_rates(state, torque, rates[0]);
    for (int stage = 1; stage < 4; stage++) {
        double ahead[STATE_SIZE];
        for (int i = 0; i < STATE_SIZE; i++)
            ahead[i] = state[i] + (stage < 3 ? STEP_SECONDS / 2 : STEP_SECONDS) * rates[stage - 1][i];
        find_rates(ahead, torque, rates[stage]);
    }
    for (int i = 0; i < STATE_SIZE; i++)
        state[i] += STEP_SECONDS / 6 * (rates[0][i] + 2 * rates[1][i] + 2 * rates[2][i] + rates[3][i]);
}

static frl_plain_outcome advance(void *slot_state, const float *action, float *observation) {
    double *state = slot_state;
    integrate(state, *action - 1);
    state[SHOULDER] = remainder(state[SHOULDER], 2 * M_PI);
    state[ELBOW] = remainder(state[ELBOW], 2 * M_PI);
    state[SHOULDER_SPIN] = FRL_MIN(FRL_MAX(state[SHOULDER_SPIN], -MAX_SHOULDER_SPIN), MAX_SHOULDER_SPIN);
    state[ELBOW_SPIN] = FRL_MIN(FRL_MAX(state[ELBOW_SPIN], -MAX_ELBOW_SPIN), MAX_ELBOW_SPIN);
    observe(state, observation);
    bool arrived = -cos(state[SHOULDER]) - cos(state[SHOULDER] + state[ELBOW]) > GOAL_HEIGHT;
    return (frl_plain_outcome){.reward = arrived ? 0 : -1, .terminated = arrived};
}

static bool acrobot_open(frl_env *env, frl_error *error) {
    env->spaces.observation_size = OBSERVATION_SIZE;
    env->spaces.action = (frl_action_space){.kind = FRL_ACTION_DISCRETE, .size = 1, .count = 3};
    return frl_plain_env_allocate(env, STATE_SIZE * sizeof(double), error);
}

static bool acrobot_reset(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    (void)error;
    double *state = (double *)env->data + slot * STATE_SIZE;
    for (int i = 0; i < STATE_SIZE; i++)
        state[i] = (float)frl_rng_uniform(rng, -RESET_NOISE, RESET_NOISE);
    observe(state, observation);
    return true;
}

static bool acrobot_step(frl_env *env, const frl_env_step *step, frl_error *error) {
    (void)error;
    return frl_plain_env_step(env, step, advance);
}

const frl_env_type frl_acrobot = {
    .id = "Acrobot-v1",
    .summary = "Swing the tip of a two-link arm above a line, with a motor at the elbow",
    .max_episode_steps = 500,
    .open = acrobot_open,
    .reset = acrobot_reset,
    .step = acrobot_step,
    FRL_PLAIN_ENV,
};
