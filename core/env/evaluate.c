#include "core/env/evaluate.h"

#include "core/base/arena.h"
#include "core/env/stepper.h"
#include "core/env/wrapper.h"
#include "core/replay/chunk.h"

#include <math.h>
#include <string.h>

static bool choices_fit(const frl_action_space *own, const frl_action_space *env, frl_error *error) {
    for (int i = 0; i < own->size; i++) {
        frl_choices ours = frl_choices_of(own, i);
        frl_choices theirs = frl_choices_of(env, i);
        if (ours.count == theirs.count && ours.start == theirs.start)
            continue;
        frl_error_set(error, FRL_BAD_INPUT, "it picks among %d actions from %d, and the env has %d from %d",
                      ours.count, ours.start, theirs.count, theirs.start);
        if (own->size > 1)
            frl_error_prefix(error, "dimension %d", i);
        return false;
    }
    return true;
}

static bool box_actions_fit(const frl_action_space *own, const frl_action_space *env, frl_error *error) {
    for (int i = 0; i < own->size; i++)
        if (own->low[i] < env->low[i] || own->high[i] > env->high[i])
            return frl_fail(error, FRL_BAD_INPUT,
                            "its action %d spans [%g, %g], and the env accepts [%g, %g]", i, own->low[i],
                            own->high[i], env->low[i], env->high[i]);
    return true;
}

static bool spaces_fit(const frl_spaces *own, const frl_spaces *env, int frames, frl_error *error) {
    if (own->observation_size != env->observation_size)
        return frl_fail(error, FRL_BAD_INPUT, "it reads observations of size %d, and the env's have size %d",
                        own->observation_size / frames, env->observation_size / frames);
    if (own->action.kind != env->action.kind)
        return frl_fail(error, FRL_BAD_INPUT, "its actions are %s, and the env's are %s",
                        frl_action_kind_adjective(own->action.kind),
                        frl_action_kind_adjective(env->action.kind));
    if (own->action.size != env->action.size)
        return frl_fail(error, FRL_BAD_INPUT, "its actions have size %d, and the env's have size %d",
                        own->action.size, env->action.size);
    return own->action.kind == FRL_ACTION_BOX ? box_actions_fit(&own->action, &env->action, error)
                                              : choices_fit(&own->action, &env->action, error);
}

bool frl_policy_fits(const frl_policy *policy, const char *env_id, const frl_spaces *env_spaces,
                     frl_error *error) {
    int frames = FRL_MAX(frl_policy_transforms(policy).frame_stack, 1);
    if (spaces_fit(frl_policy_spaces(policy), env_spaces, frames, error))
        return true;
    frl_error_prefix(error, "the policy was trained on %s and does not fit %s", frl_policy_env(policy),
                     env_id);
    return false;
}

// Plays episodes one after another in a single slot.
typedef struct {
    const frl_evaluation_config *config;
    frl_stepper stepper;
    frl_agent *agent;
    float *observation, *action, *memory;
    int memory_size;
} player;

typedef struct {
    double total_reward;
    int steps;
    bool capped;
} episode;

static bool play(player *p, int number, episode *played, frl_error *error) {
    frl_rng rng = frl_rng_for(p->config->seed, FRL_STREAM_EVALUATION, number);
    float reward = 0;
    uint8_t flags = 0;
    frl_env_step step = {p->action, &rng, p->observation, &reward, &flags, NULL};

    p->stepper.first = number;
    p->stepper.step = 0;
    memset(p->memory, 0, p->memory_size * sizeof(float));
    if (!frl_stepper_reset(&p->stepper, 0, &rng, p->observation, error))
        return false;
    for (; !(flags & FRL_STEP_ENDED) && played->steps < p->config->max_steps; played->steps++) {
        frl_agent_act(p->agent, 1, p->observation, p->action);
        if (!frl_stepper_step(&p->stepper, &step, error))
            return false;
        played->total_reward += reward;
    }
    played->capped = !(flags & FRL_STEP_ENDED);
    return true;
}

// Welford's running mean and variance, so that no list of returns is kept.
static bool play_all(player *p, frl_evaluation *result, frl_error *error) {
    frl_evaluation sum = {0};
    double squared_deviations = 0;
    int64_t steps = 0;
    while (sum.episodes < p->config->episodes) {
        episode played = {0};
        if (!play(p, sum.episodes++, &played, error))
            return false;
        double deviation = played.total_reward - sum.return_mean;
        sum.return_mean += deviation / sum.episodes;
        squared_deviations += deviation * (played.total_reward - sum.return_mean);
        sum.capped_episodes += played.capped;
        steps += played.steps;
    }
    sum.return_std = sqrt(squared_deviations / sum.episodes);
    sum.length_mean = (double)steps / sum.episodes;
    *result = sum;
    return true;
}

static bool evaluate_on(frl_env *env, frl_agent *agent, int memory_size, const frl_evaluation_config *config,
                        frl_evaluation *result, frl_error *error) {
    frl_arena arena = {0};
    int64_t episode_steps = 0;
    player p = {
        .config = config,
        .stepper = {.env = env,
                    .control = config->control,
                    .episode_steps = &episode_steps,
                    .unit = "evaluation episode"},
        .agent = agent,
        .observation = FRL_NEW(&arena, float, env->spaces.observation_size),
        .action = FRL_NEW(&arena, float, env->spaces.action.size),
        .memory = FRL_NEW(&arena, float, memory_size),
        .memory_size = memory_size,
    };
    frl_agent_set_context(agent, (frl_slot_context){.memory = p.memory});
    bool done = arena.failed ? frl_fail(error, FRL_NO_MEMORY, "out of memory") : play_all(&p, result, error);
    frl_arena_free(&arena);
    return done;
}

bool frl_evaluate(const frl_evaluation_config *config, const frl_policy *policy, const frl_backend *backend,
                  frl_evaluation *result, frl_error *error) {
    if (config->episodes < 1 || config->max_steps < 1)
        return frl_fail(error, FRL_BAD_INPUT,
                        "cannot evaluate %d episodes of up to %d steps; both must be at least 1",
                        config->episodes, config->max_steps);

    frl_env_wrapper wrapper;
    frl_env *env =
        frl_env_create(frl_env_wrap(&wrapper, config->env, frl_policy_transforms(policy)), 1, error);
    bool fits = env && frl_policy_fits(policy, config->env->id, &env->spaces, error);
    frl_agent *agent = fits ? frl_agent_create(policy, backend, error) : NULL;
    bool done = agent && evaluate_on(env, agent, frl_policy_needs(policy).memory_size, config, result, error);
    if (agent)
        frl_agent_destroy(agent);
    frl_env_destroy(env);
    return done;
}
