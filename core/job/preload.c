// A job's dataset goes into replay and the normaliser before anything else does.
#include "core/job/rewards.h"
#include "core/job/trainer_internal.h"

#include <math.h>

enum { STEPS_BETWEEN_LOOKS = 1 << 16 }; // for a cancellation, within an episode

// The inverse of the policy's last step: to an index from 0, or to [-1, 1] in each bounded dimension.
static void from_env_units(const frl_action_space *space, const float *action, float *inner) {
    for (int i = 0; i < space->size; i++) {
        double low = space->low[i];
        double high = space->high[i];
        if (space->kind != FRL_ACTION_BOX)
            inner[i] = action[i] - (float)frl_choices_of(space, i).start;
        else if (isfinite(low) && isfinite(high))
            inner[i] = (float)fmin(fmax((2.0 * action[i] - low - high) / (high - low), -1), 1);
        else
            inner[i] = action[i];
    }
}

// False if the job is cancelled meanwhile.
static bool load_episode(frl_trainer *trainer, const frl_dataset_episode *episode, double *total_return) {
    const frl_trainer_hooks *hooks = &trainer->hooks;
    frl_learner *learner = &trainer->learner;
    const frl_spaces *spaces = &learner->spaces;
    float action[FRL_MAX_ACTION_SIZE];
    double episode_return = 0;
    for (int64_t step = 0; step < episode->steps; step++) {
        if (step % STEPS_BETWEEN_LOOKS == 0 && hooks->cancelled && hooks->cancelled(hooks->context))
            return false;
        if ((step + 1) % STEPS_BETWEEN_LOOKS == 0)
            frl_dataset_release_pages(hooks->dataset);
        bool last = step == episode->steps - 1;
        from_env_units(&spaces->action, episode->actions + step * spaces->action.size, action);
        frl_transition transition = {
            .observation = episode->observations + step * spaces->observation_size,
            .action = action,
            .next_observation = episode->observations + (step + 1) * spaces->observation_size,
            .reward = frl_learner_reward(&learner->settings, episode->rewards[step]),
            .terminated = last && episode->terminated,
            .ended = last,
        };
        frl_normalizer_add(&learner->normalizer, &transition);
        frl_replay_preload(&learner->replay, trainer->session, &transition);
        episode_return += episode->rewards[step];
    }
    *total_return += episode_return;
    return true;
}

static bool load_episodes(void *context, frl_error *error) {
    frl_trainer *trainer = context;
    const frl_dataset *dataset = trainer->hooks.dataset;
    double total_return = 0;
    for (frl_dataset_episode episode = {0}; frl_dataset_next(dataset, &episode);)
        if (!load_episode(trainer, &episode, &total_return))
            return frl_fail(error, FRL_CANCELLED, "the job was cancelled");
    trainer->dataset_return = total_return / (double)frl_dataset_summarize(dataset)->episodes;
    return true;
}

bool frl_trainer_preload(frl_trainer *trainer, frl_error *error) {
    if (!trainer->learner.settings.dataset.source[0])
        return true;
    if (!trainer->hooks.dataset)
        return frl_fail(error, FRL_INTERNAL, "the job's dataset was not opened");
    if (!frl_dataset_guard(load_episodes, trainer, error)) {
        frl_error_prefix(error, "while loading the dataset");
        return false;
    }
    frl_normalizer_publish(&trainer->learner.normalizer, trainer->session);
    return true;
}

double frl_trainer_dataset_return(const frl_trainer *trainer) {
    return trainer->dataset_return;
}
