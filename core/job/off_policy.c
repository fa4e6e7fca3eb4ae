// Add each step to replay, and after every train_freq steps run a burst of updates on samples of it.
#include "core/job/trainer_internal.h"

static void add(frl_trainer *trainer, const frl_transition *transition) {
    frl_replay_add(&trainer->learner.replay, trainer->session, transition);
}

// A transition holds its own next observation, so a cut episode needs no repair.
static void restart(frl_trainer *trainer, int slot) {
    (void)trainer;
    (void)slot;
}

static bool after_step(frl_trainer *trainer) {
    const frl_settings *settings = &trainer->learner.settings;
    frl_normalizer_publish(&trainer->learner.normalizer, trainer->session);
    if (trainer->slot_steps % settings->train_freq != 0 ||
        frl_trainer_steps(trainer) <= settings->learning_starts)
        return true;

    int64_t updates = settings->gradient_steps >= 0 ? settings->gradient_steps
                                                    : (int64_t)settings->train_freq * settings->n_envs;
    frl_trainer_begin_burst(trainer);
    for (int64_t update = 0; update < updates; update++)
        if (!frl_trainer_update(trainer, 0, settings->batch_size))
            return false;
    return true;
}

const frl_training_loop frl_off_policy_loop = {add, restart, after_step};
