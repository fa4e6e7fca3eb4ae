#include "server/watchers.h"

#include <stdlib.h>

typedef struct frl_watcher {
    frl_call *call;
    struct frl_watcher *next;
    struct frl_watcher **link; // what points to this one
} watcher;

static void remove_watcher(watcher *removed) {
    *removed->link = removed->next;
    if (removed->next)
        removed->next->link = removed->link;
    frl_call_set_data(removed->call, NULL);
    free(removed);
}

// A reader that has fallen behind is skipped: the next update will do as well.
static void tell(watcher *told, const frl_job *job, const Fastrl__V1__Job *message) {
    if (frl_job_is_at_rest(job)) {
        frl_call_reply(told->call, message);
        remove_watcher(told);
    } else if (frl_call_queued_bytes(told->call) == 0) {
        frl_call_send(told->call, message);
    }
}

void frl_watchers_add(frl_job *job, frl_call *call) {
    watcher *added = malloc(sizeof *added);
    if (!added) {
        frl_call_refuse(call, FRL_STATUS_RESOURCE_EXHAUSTED, "no memory to watch job %s", job->id);
        return;
    }
    *added = (watcher){call, job->watchers, &job->watchers};
    if (added->next)
        added->next->link = &added->next;
    job->watchers = added;
    frl_call_set_data(call, added);

    frl_job_message message;
    tell(added, job, frl_job_to_message(job, &message));
}

void frl_watchers_notify(frl_job *job) {
    frl_job_message storage;
    const Fastrl__V1__Job *message = frl_job_to_message(job, &storage);
    for (watcher *next = job->watchers; next;) {
        watcher *told = next;
        next = told->next;
        tell(told, job, message);
    }
}

void frl_watcher_closed(frl_call *call, const frl_error *error) {
    (void)error;
    if (frl_call_data(call))
        remove_watcher(frl_call_data(call));
}
