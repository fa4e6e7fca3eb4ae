#include "client/actor/requests.h"

#include <stdlib.h>

bool frl_requests_add(frl_requests *requests, frl_call *call, const Fastrl__V1__DaemonMessage *message,
                      frl_error *error) {
    if (message->lease >= FRL_MAX_ACTORS)
        return frl_fail(error, FRL_UNAVAILABLE, "the daemon named lease %u, and a job has at most %d",
                        message->lease, FRL_MAX_ACTORS);
    if (requests->counts[message->lease] == FRL_MAX_ACTOR_REQUESTS)
        return frl_fail(error, FRL_UNAVAILABLE, "the daemon sent more requests than an actor may hold");
    frl_queued_request *request = malloc(sizeof *request);
    if (!request)
        return frl_fail(error, FRL_NO_MEMORY, "no memory for a request");
    *request = (frl_queued_request){.message = message, .memory = frl_call_keep_message(call)};
    *(requests->oldest ? &requests->newest->next : &requests->oldest) = request;
    requests->newest = request;
    requests->counts[message->lease]++;
    return true;
}

void frl_requests_drop_oldest(frl_requests *requests) {
    frl_queued_request *request = requests->oldest;
    requests->oldest = request->next;
    requests->counts[request->message->lease]--;
    frl_arena_free(&request->memory);
    free(request);
}
