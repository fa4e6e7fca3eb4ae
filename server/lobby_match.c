#include "server/lobby_match.h"

#include "core/job/env_settings.h"

#include <string.h>

bool frl_lobby_env_suits(const char *actor_env, const char *job_env) {
    return actor_env[0] ? frl_env_same_name(actor_env, job_env) : !frl_env_names_code(job_env);
}

// One description is all that a job without spaces needs, and each offer holds a copy of the bundle.
static bool has_room(const frl_posting *posting) {
    const frl_job_plan *plan = posting->plan;
    return posting->guests < (posting->described ? 1 : plan->remote_actors) &&
           (posting->offers == 0 || (posting->offers + 1) * plan->bundle.size <= FRL_MAX_OFFERED_BYTES);
}

static bool suits(const frl_posting *posting, const frl_guest *guest) {
    return !posting->barred[guest->place] &&
           (!guest->job_id[0] || strcmp(guest->job_id, posting->job_id) == 0) &&
           frl_lobby_env_suits(guest->env, posting->plan->settings.env);
}

frl_posting *frl_lobby_choose_job(const frl_lobby *lobby, const frl_guest *guest) {
    frl_posting *oldest = NULL;
    for (frl_posting *posting = lobby->postings; posting; posting = posting->next) {
        if (!has_room(posting) || !suits(posting, guest))
            continue;
        if (posting->guests == 0)
            return posting;
        oldest = oldest ? oldest : posting;
    }
    return oldest;
}

frl_guest *frl_lobby_choose_mover(const frl_lobby *lobby) {
    frl_guest *mover = NULL;
    for (int place = 0; place < FRL_MAX_REMOTE_ACTORS; place++) {
        frl_guest *guest = lobby->guests[place];
        if (!guest || guest->leaving)
            continue;
        if (guest->withdrawn || guest->phase == FRL_GUEST_RETURNING)
            return NULL; // it is about to be free
        if (guest->phase != FRL_GUEST_SERVING ||
            guest->posting->guests <= (mover ? mover->posting->guests : 1))
            continue;
        const frl_posting *wanting = frl_lobby_choose_job(lobby, guest);
        if (wanting && wanting->guests == 0)
            mover = guest;
    }
    return mover;
}
