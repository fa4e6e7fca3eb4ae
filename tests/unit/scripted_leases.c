#include "tests/unit/scripted_leases.h"

frl_order scripted_collect_lease(scripted *s, scripted_lease *lease, script *play) {
    frl_progress progress = frl_trainer_progress(s->trainer);
    frl_free_position position = {lease->slots, lease->steps, progress.steps};
    frl_order order = frl_trainer_free_order(s->trainer, position, progress.needs_priming);
    scripted_collect_slots(s, play, order, lease->first_slot, lease->slots);
    lease->steps += order.priming ? 0 : order.steps;
    return order;
}

void scripted_learn_chunk(scripted *s, const frl_order *order, frl_progress acted_with) {
    if (!frl_trainer_learn_chunk(s->trainer, order, &s->chunk, &acted_with, &s->error))
        ck_abort_msg("%s", s->error.message);
}

void scripted_deliver(scripted *s, scripted_lease *lease, script *play) {
    frl_order order = scripted_collect_lease(s, lease, play);
    scripted_learn_chunk(s, &order, frl_trainer_progress(s->trainer));
}

void scripted_train_free(scripted *s, script *play, int count) {
    enum { MOST_LEASES = 8 };
    scripted_lease leases[MOST_LEASES];
    int slots = s->trainer->learner.settings.n_envs;
    for (int i = 0; i < count; i++) {
        int first = slots * i / count;
        leases[i] = (scripted_lease){first, .slots = slots * (i + 1) / count - first};
    }
    frl_rng rng = frl_rng_for(1, FRL_STREAM_ENV, count);
    while (frl_trainer_progress(s->trainer).steps < frl_job_total_steps(&s->trainer->learner)) {
        double draw = frl_rng_uniform(&rng, 0, 1);
        scripted_deliver(s, &leases[(int)(draw * draw * count)], play);
    }
}
