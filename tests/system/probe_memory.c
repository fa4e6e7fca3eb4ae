// "Recall": an episode's first observation shows a cue, and its last step pays 1 for the choice that the cue
// named. Nothing else tells the cue, so a policy without memory earns 0.5.
#include "core/env/plain.h"
#include "tests/system/probe_envs.h"

enum { CUE, QUESTION, OBSERVATIONS };
enum { EPISODE_STEPS = 5 };

typedef struct {
    int answer, age;
} slot_state;

static bool open_recall(frl_env *env, frl_error *error) {
    env->spaces.observation_size = OBSERVATIONS;
    env->spaces.action = (frl_action_space){FRL_ACTION_DISCRETE, .size = 1, .count = 2};
    return frl_plain_env_allocate(env, sizeof(slot_state), error);
}

static bool show_cue(frl_env *env, int slot, frl_rng *rng, float *observation, frl_error *error) {
    (void)error;
    slot_state *state = &((slot_state *)env->data)[slot];
    *state = (slot_state){.answer = (int)(frl_rng_bits(rng) % 2)};
    observation[CUE] = state->answer ? 1 : -1;
    observation[QUESTION] = 0;
    return true;
}

static frl_plain_outcome advance(void *slot, const float *action, float *observation) {
    slot_state *state = slot;
    bool answered = ++state->age == EPISODE_STEPS;
    observation[CUE] = 0;
    observation[QUESTION] = state->age == EPISODE_STEPS - 1 ? 1 : 0;
    return (frl_plain_outcome){answered && (int)action[0] == state->answer, answered};
}

static bool step_recall(frl_env *env, const frl_env_step *step, frl_error *error) {
    (void)error;
    return frl_plain_env_step(env, step, advance);
}

static const frl_env_type recall = {
    .id = "Recall",
    .summary = "a probe",
    .open = open_recall,
    .reset = show_cue,
    .step = step_recall,
    FRL_PLAIN_ENV,
};

frl_env_catalog memory_probes(void) {
    static const frl_env_type *const probes[] = {&recall};
    return (frl_env_catalog){probes, .count = FRL_COUNT(probes)};
}
