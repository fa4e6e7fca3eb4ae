#include "server/lobby_match.h"

#include <string.h>

static bool suits(const frl_posting *posting, const frl_guest *guest) {
    return !posting->barred[guest->place] &&
           (!guest->job_id[0] || strcmp(guest->job_id, posting->job_id) == 0) &&
           (!guest->env[0] || strcmp(guest->env, posting->plan->settings.env) == 0);
}

frl_posting *frl_lobby_choose_job(const frl_lobby *lobby, const frl_guest *guest) {
    frl_posting *oldest = NULL;
    for (frl_posting *posting = lobby->postings; posting; posting = posting->next) {
        if (posting->guests >= posting->plan->remote_actors || !suits(posting, guest))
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
