// An offline job's step is one update. Its rounds collect nothing: they only say how often the policy and the
// progress are given out, and so have no effect on the result.
#include "core/job/trainer_internal.h"

enum { ROUND_UPDATES = 100 };

// Rounds are counted afresh after each evaluation, so that those fall exactly on multiples of eval_every.
static int64_t stretch_updates(const frl_settings *settings) {
    return settings->eval_every ? settings->eval_every : settings->steps;
}

// Counts from the job's start, as if it had never been extended.
static int64_t round_of_update(const frl_settings *settings, int64_t update) {
    int64_t stretch = stretch_updates(settings);
    return update / stretch * FRL_CEIL_DIV(stretch, ROUND_UPDATES) + update % stretch / ROUND_UPDATES;
}

// A job that ended within a round and is extended spends a further round on the rest of that one.
static int64_t extra_rounds(const frl_trainer *trainer) {
    return trainer->resumed_round - round_of_update(&trainer->learner.settings, trainer->resumed_slot_steps);
}

int64_t frl_offline_rounds(const frl_trainer *trainer) {
    const frl_settings *settings = &trainer->learner.settings;
    if (trainer->resumed_slot_steps == settings->steps)
        return trainer->resumed_round;
    return round_of_update(settings, settings->steps - 1) + 1 + extra_rounds(trainer);
}

frl_order frl_offline_order(const frl_trainer *trainer, int64_t round) {
    const frl_settings *settings = &trainer->learner.settings;
    int64_t stretch = stretch_updates(settings);
    int64_t stretch_rounds = FRL_CEIL_DIV(stretch, ROUND_UPDATES);
    int64_t place = round - extra_rounds(trainer);
    int64_t start = place / stretch_rounds * stretch;
    int64_t first = start + place % stretch_rounds * ROUND_UPDATES;
    int64_t end = FRL_MIN(first + ROUND_UPDATES, FRL_MIN(start + stretch, settings->steps));
    if (round == trainer->resumed_round)
        first = trainer->resumed_slot_steps;
    return (frl_order){round, first, .steps = (int)(end - first)};
}

bool frl_offline_walk(frl_trainer *trainer, int updates) {
    for (int update = 0; update < updates; update++) {
        frl_trainer_begin_burst(trainer);
        if (!frl_trainer_update(trainer, 0, trainer->learner.settings.batch_size))
            return false;
        trainer->slot_steps++;
        frl_trainer_log(trainer);
    }
    return true;
}
