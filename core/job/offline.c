// An offline job's step is one update. Its rounds collect nothing: they only say how often the policy and the
// progress are given out, and so have no effect on the result.
#include "core/job/trainer_internal.h"

enum { ROUND_UPDATES = 100 };

// Rounds are counted afresh after each evaluation, so that those fall exactly on multiples of eval_every.
static int64_t stretch_updates(const frl_settings *settings) {
    return settings->eval_every ? settings->eval_every : settings->steps;
}

int64_t frl_offline_rounds(const frl_settings *settings) {
    int64_t stretch = stretch_updates(settings);
    return settings->steps / stretch * FRL_CEIL_DIV(stretch, ROUND_UPDATES) +
           FRL_CEIL_DIV(settings->steps % stretch, ROUND_UPDATES);
}

frl_order frl_offline_order(const frl_settings *settings, int64_t round) {
    int64_t stretch = stretch_updates(settings);
    int64_t stretch_rounds = FRL_CEIL_DIV(stretch, ROUND_UPDATES);
    int64_t start = round / stretch_rounds * stretch;
    int64_t first = start + round % stretch_rounds * ROUND_UPDATES;
    int64_t end = FRL_MIN(start + stretch, settings->steps);
    return (frl_order){round, first, .steps = (int)FRL_MIN(ROUND_UPDATES, end - first)};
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
