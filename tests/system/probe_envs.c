// Tiny envs that each show one fault or one awkward space. Unless it says otherwise, a probe observes four
// random numbers in [-1, 1], takes one action in [-1, 1], pays 1, and is cut off after ten steps.
#include "tests/system/probe_envs.h"

#include "core/env/plain.h"
#include "core/replay/chunk.h"

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { OBSERVATION_SIZE = 4, EPISODE_STEPS = 10, FAULTY_STEP = 50, MAX_CATALOG = 128 };

typedef struct {
    int64_t steps; // since the env was opened
    float first_observation;
} slot_state;

// One slot's step, which a probe may change.
typedef struct {
    int64_t number; // from 1
    const float *action;
    float previous_observation; // the first number of the one that the action answers
    float *observation;
    float *reward;
    frl_error *error;
} probe_step;

typedef struct {
    void (*open)(frl_spaces *spaces);
    bool (*step)(const probe_step *step);
    float observation_mean;
} probe;

static bool open_probe(frl_env *env, frl_error *error) {
    const probe *task = env->type->task;
    env->spaces = (frl_spaces){OBSERVATION_SIZE,
                               .action = {.kind = FRL_ACTION_BOX, .size = 1, .low = {-1}, .high = {1}}};
    if (task->open)
        task->open(&env->spaces);
    return frl_plain_env_allocate(env, sizeof(slot_state), error);
}

static bool observe(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    (void)error;
    const probe *task = env->type->task;
    for (int i = 0; i < env->spaces.observation_size; i++)
        observation[i] = task->observation_mean + (float)frl_rng_uniform(rng, -1, 1);
    ((slot_state *)env->data)[slot].first_observation = observation[0];
    return true;
}

static bool step_probe(frl_env *env, const frl_env_step *step, frl_error *error) {
    const probe *task = env->type->task;
    for (int slot = 0; slot < env->slots; slot++) {
        if (frl_slot_is_idle(step, slot))
            continue;
        slot_state *state = &((slot_state *)env->data)[slot];
        probe_step own = {
            .number = ++state->steps,
            .action = &step->actions[slot * env->spaces.action.size],
            .previous_observation = state->first_observation,
            .observation = &step->observations[slot * env->spaces.observation_size],
            .reward = &step->rewards[slot],
            .error = error,
        };
        observe(env, slot, &step->rngs[slot], own.observation, error);
        step->rewards[slot] = 1;
        step->flags[slot] = 0;
        if (task->step && !task->step(&own))
            return false;
    }
    return true;
}

// Faults.

static void sleep_for_ever(void) {
    puts("asleep");
    for (;;)
        pause();
}

static bool gives_nan(const probe_step *step) {
    if (step->number == 1000)
        step->observation[3] = NAN;
    return true;
}

static bool raises(const probe_step *step) {
    return step->number != FAULTY_STEP || frl_fail(step->error, FRL_ENV_FAILED, "the gripper fell off");
}

static bool sleeps(const probe_step *step) {
    if (step->number == FAULTY_STEP)
        sleep_for_ever();
    return true;
}

static bool is_slow(const probe_step *step) {
    (void)step;
    usleep(50000);
    return true;
}

static bool crashes(const probe_step *step) {
    if (step->number == FAULTY_STEP)
        abort();
    return true;
}

static bool prints(const probe_step *step) {
    printf("step %d %0200d\n", (int)step->number, 0);
    fputs("\xff\x1b[31m no line end", stderr);
    return true;
}

static void prints_on_open(frl_spaces *spaces) {
    (void)spaces;
    puts("hello from the env");
    fflush(stdout);
}

static void sleeps_on_open(frl_spaces *spaces) {
    (void)spaces;
    sleep_for_ever();
}

static void crashes_on_open(frl_spaces *spaces) {
    (void)spaces;
    fputs("no licence for the simulator\n", stderr);
    abort();
}

// Spaces.

static void wide_observations(frl_spaces *spaces) {
    spaces->observation_size = 20000;
}

static void unbounded_box(frl_spaces *spaces) {
    spaces->action =
        (frl_action_space){FRL_ACTION_BOX, .size = 2, .low = {-1, -INFINITY}, .high = {1, INFINITY}};
}

static void offset_box(frl_spaces *spaces) {
    spaces->action = (frl_action_space){FRL_ACTION_BOX, .size = 2, .low = {0, -100}, .high = {1, 300}};
}

static bool pays_near_target(const probe_step *step) {
    const float *action = step->action;
    if (action[0] < 0 || action[0] > 1 || action[1] < -100 || action[1] > 300)
        return frl_fail(step->error, FRL_ENV_FAILED, "(%g, %g) is outside the box", action[0], action[1]);
    *step->reward = -fabsf(action[0] - 0.8f) - fabsf(action[1] - 250) / 400;
    return true;
}

static void shifted_choices(frl_spaces *spaces) {
    spaces->action = (frl_action_space){FRL_ACTION_DISCRETE, .size = 1, .count = 3, .start = -1};
}

// The best action is the sign of the first observation, or 0 where that is small.
static bool pays_for_sign(const probe_step *step) {
    float action = step->action[0];
    if (action != -1 && action != 0 && action != 1)
        return frl_fail(step->error, FRL_ENV_FAILED, "%g is none of -1, 0 and 1", action);
    *step->reward = action == roundf(1.5f * step->previous_observation) ? 1 : 0;
    return true;
}

// The same, but slow while the file $PROBE_BRAKE exists, so that a test decides when its job may end.
static bool pays_for_sign_under_brake(const probe_step *step) {
    const char *brake = getenv("PROBE_BRAKE");
    if (brake && access(brake, F_OK) == 0)
        usleep(4000);
    return pays_for_sign(step);
}

static void dials(frl_spaces *spaces) {
    spaces->action =
        (frl_action_space){FRL_ACTION_MULTI_DISCRETE, .size = 3, .counts = {3, 2, 4}, .starts = {-1, 5, 0}};
}

// Pays only when all three are right, two of which depend on the first observation.
static bool pays_for_dials(const probe_step *step) {
    const float *action = step->action;
    if ((action[1] != 5 && action[1] != 6) || action[2] < 0 || action[2] > 3 ||
        action[2] != roundf(action[2]))
        return frl_fail(step->error, FRL_ENV_FAILED, "(%g, %g) is not on the dials", action[1], action[2]);
    if (!pays_for_sign(step))
        return false;
    if (action[1] != (step->previous_observation > 0 ? 5 : 6) || action[2] != 2)
        *step->reward = 0;
    return true;
}

static void switches(frl_spaces *spaces) {
    spaces->action = (frl_action_space){FRL_ACTION_MULTI_BINARY, .size = 4};
}

// Likewise.
static bool pays_for_switches(const probe_step *step) {
    const bool best[] = {step->previous_observation > 0, step->previous_observation < 0.5f, true, false};
    for (size_t i = 0; i < FRL_COUNT(best); i++) {
        if (step->action[i] != 0 && step->action[i] != 1)
            return frl_fail(step->error, FRL_ENV_FAILED, "%g is neither 0 nor 1", step->action[i]);
        if (step->action[i] != (float)best[i])
            *step->reward = 0;
    }
    return true;
}

static bool pays_for_offset(const probe_step *step) {
    *step->reward = -fabsf(step->action[0] - (step->previous_observation - 1000));
    return true;
}

#define PROBE(name, episode_steps, ...)                                                                \
    {                                                                                                  \
        .id = (name), .summary = "a probe", .max_episode_steps = (episode_steps),                      \
        .task = &(const probe){__VA_ARGS__}, .open = open_probe, .reset = observe, .step = step_probe, \
        FRL_PLAIN_ENV                                                                                  \
    }

static const frl_env_type probes[] = {
    PROBE("GivesNan", EPISODE_STEPS, .step = gives_nan),
    PROBE("Raises", EPISODE_STEPS, .step = raises),
    PROBE("Sleeps", EPISODE_STEPS, .step = sleeps),
    PROBE("Slow", EPISODE_STEPS, .step = is_slow),
    PROBE("Crashes", EPISODE_STEPS, .step = crashes),
    PROBE("Prints", EPISODE_STEPS, .open = prints_on_open, .step = prints),
    PROBE("SleepsOnOpen", EPISODE_STEPS, .open = sleeps_on_open),
    PROBE("CrashesOnOpen", EPISODE_STEPS, .open = crashes_on_open),
    PROBE("Endless", 0, .step = NULL),
    PROBE("Wide", EPISODE_STEPS, .open = wide_observations),
    PROBE("UnboundedBox", EPISODE_STEPS, .open = unbounded_box),
    PROBE("OffsetBox", EPISODE_STEPS, .open = offset_box, .step = pays_near_target),
    PROBE("ShiftedChoices", EPISODE_STEPS, .open = shifted_choices, .step = pays_for_sign),
    PROBE("Braked", EPISODE_STEPS, .open = shifted_choices, .step = pays_for_sign_under_brake),
    PROBE("Dials", EPISODE_STEPS, .open = dials, .step = pays_for_dials),
    PROBE("Switches", EPISODE_STEPS, .open = switches, .step = pays_for_switches),
    PROBE("Near1000", EPISODE_STEPS, .step = pays_for_offset, .observation_mean = 1000),
};

frl_env_catalog probe_catalog(void) {
    static const frl_env_type *types[MAX_CATALOG];
    const frl_env_catalog catalogs[] = {frl_builtin_envs(), layout_probes(), image_probes(), memory_probes()};
    size_t count = 0;
    for (const frl_env_catalog *c = catalogs; c < catalogs + FRL_COUNT(catalogs); c++) {
        assert(count + c->count + FRL_COUNT(probes) <= MAX_CATALOG);
        for (size_t i = 0; i < c->count; i++)
            types[count++] = c->types[i];
    }
    for (size_t i = 0; i < FRL_COUNT(probes); i++)
        types[count++] = &probes[i];
    return (frl_env_catalog){types, .count = count};
}
