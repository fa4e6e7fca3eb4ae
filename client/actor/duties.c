#include "client/actor/duties.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool allows(const char *only, const char *text) {
    return !only || strcmp(only, text) == 0;
}

static bool take_offer(frl_duties *duties, const Fastrl__V1__Offer *offer, Fastrl__V1__ActorMessage *answer,
                       frl_error *error) {
    const frl_actor_config *config = duties->config;
    if (duties->env[0] || !allows(config->job_id, offer->job_id) || !allows(config->env, offer->env))
        return frl_fail(error, FRL_INTERNAL, "the daemon offered a job that this actor had not asked for");
    snprintf(duties->job_id, sizeof duties->job_id, "%s", offer->job_id);
    snprintf(duties->env, sizeof duties->env, "%s", offer->env);
    frl_description_make(config->catalog, offer->env, &duties->description); // the daemon judges it
    answer->body_case = FASTRL__V1__ACTOR_MESSAGE__BODY_DESCRIPTION;
    answer->description = &duties->description.message;
    return true;
}

static bool hire_worker(frl_duties *duties, const Fastrl__V1__DaemonMessage *request,
                        Fastrl__V1__ActorMessage *answer, frl_error *error) {
    bool remote = duties->config->presence != NULL;
    if (request->body_case != FASTRL__V1__DAEMON_MESSAGE__BODY_ASSIGNMENT)
        return frl_fail(error, FRL_INTERNAL, "the daemon sent a request before the assignment");
    if (remote && strcmp(request->assignment->env, duties->env) != 0)
        return frl_fail(error, FRL_INTERNAL, "the daemon assigned an env that it had not offered");
    frl_worker *worker = duties->workers[request->lease] = malloc(sizeof *worker);
    if (!worker)
        return frl_fail(error, FRL_NO_MEMORY, "no memory for another lease");
    *worker = (frl_worker){.catalog = duties->config->catalog, .control = &duties->control};
    if (remote && !duties->assigned)
        frl_actor_say("serving job %s (%s)", duties->job_id, duties->env);
    duties->assigned = true;
    if (frl_worker_handle(worker, request, answer, error))
        return true;
    if (remote && error->code == FRL_ENV_FAILED) // the env did open before, so this machine lacks room for it
        error->code = FRL_UNAVAILABLE;
    return false;
}

static void drop_worker(frl_duties *duties, uint32_t lease) {
    if (duties->workers[lease])
        frl_worker_free(duties->workers[lease]);
    free(duties->workers[lease]);
    duties->workers[lease] = NULL;
}

static void take_dismissal(frl_duties *duties, const Fastrl__V1__Dismissal *dismissal) {
    if (dismissal->refusal[0])
        frl_actor_say("%s; waiting for another job", dismissal->refusal);
    else if (duties->assigned)
        frl_actor_say("job %s has let this actor go", duties->job_id);
    frl_duties_clear(duties);
}

bool frl_duties_handle(frl_duties *duties, const Fastrl__V1__DaemonMessage *request,
                       Fastrl__V1__ActorMessage *answer, frl_error *error) {
    fastrl__v1__actor_message__init(answer);
    switch (request->body_case) {
    case FASTRL__V1__DAEMON_MESSAGE__BODY_OFFER: return take_offer(duties, request->offer, answer, error);
    case FASTRL__V1__DAEMON_MESSAGE__BODY_RELEASE: drop_worker(duties, request->lease); return true;
    case FASTRL__V1__DAEMON_MESSAGE__BODY_DISMISSAL: take_dismissal(duties, request->dismissal); return true;
    default:
        return duties->workers[request->lease]
                   ? frl_worker_handle(duties->workers[request->lease], request, answer, error)
                   : hire_worker(duties, request, answer, error);
    }
}

void frl_duties_clear(frl_duties *duties) {
    for (uint32_t lease = 0; lease < FRL_MAX_ACTORS; lease++)
        drop_worker(duties, lease);
    duties->job_id[0] = duties->env[0] = '\0';
    duties->assigned = false;
}
