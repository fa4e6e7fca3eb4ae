#include "client/actor/duties.h"

#include "core/env/load.h"
#include "core/job/env_settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool allows(const char *only, const char *text) {
    return !only || strcmp(only, text) == 0;
}

// The daemon's word is never enough to run code.
static bool allows_env(const char *only, const char *offered) {
    return only ? strcmp(frl_env_name_of(only).text, offered) == 0 : !frl_env_names_code(offered);
}

// Code is found by the actor's own name for it, and a task only in the offer.
static const frl_env_type *load_offered(const frl_actor_config *config, const Fastrl__V1__Offer *offer,
                                        frl_error *error) {
    if (config->env_kwargs && !frl_env_kwargs_equal(config->env_kwargs, offer->env_kwargs)) {
        frl_error_set(error, FRL_UNAVAILABLE, "the job's env_kwargs are %s, and the actor's --env-kwargs %s",
                      offer->env_kwargs[0] ? offer->env_kwargs : "{}",
                      config->env_kwargs[0] ? config->env_kwargs : "{}");
        return NULL;
    }
    bool is_own = config->env && frl_env_names_code(config->env);
    frl_env_spec spec = {is_own ? config->env : offer->env, offer->env_kwargs, offer->bundle.data,
                         offer->bundle.len, offer->atari_wrapper};
    return frl_env_load(config->catalog, &spec, error);
}

static bool take_offer(frl_duties *duties, const Fastrl__V1__Offer *offer, Fastrl__V1__ActorMessage *answer,
                       frl_error *error) {
    const frl_actor_config *config = duties->config;
    if (duties->env[0] || !allows(config->job_id, offer->job_id) || !allows_env(config->env, offer->env))
        return frl_fail(error, FRL_INTERNAL, "the daemon offered a job that this actor had not asked for");
    snprintf(duties->job_id, sizeof duties->job_id, "%s", offer->job_id);
    snprintf(duties->env, sizeof duties->env, "%s", offer->env);
    duties->type = load_offered(config, offer, &duties->description.error);
    frl_description_make(duties->type, &duties->description); // the daemon judges it
    answer->body_case = FASTRL__V1__ACTOR_MESSAGE__BODY_DESCRIPTION;
    answer->description = &duties->description.message;
    return true;
}

static bool hire_worker(frl_duties *duties, const Fastrl__V1__DaemonMessage *request,
                        Fastrl__V1__ActorMessage *answer, frl_error *error) {
    bool remote = duties->config->presence != NULL;
    if (request->body_case != FASTRL__V1__DAEMON_MESSAGE__BODY_ASSIGNMENT)
        return frl_fail(error, FRL_INTERNAL, "the daemon sent a request before the assignment");
    if (duties->config->load_failure) {
        *error = *duties->config->load_failure;
        return false;
    }
    const frl_env_type *type = remote ? duties->type : duties->config->loaded;
    if (!type || (remote && strcmp(request->assignment->env, duties->env) != 0))
        return frl_fail(error, FRL_INTERNAL, "the daemon assigned an env that it had not offered");
    frl_worker *worker = duties->workers[request->lease] = malloc(sizeof *worker);
    if (!worker)
        return frl_fail(error, FRL_NO_MEMORY, "no memory for another lease");
    *worker = (frl_worker){.env = type, .control = &duties->control};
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
        frl_actor_say("%s%swaiting for another job", dismissal->refusal,
                      strchr(dismissal->refusal, '\n') ? "\n" : "; ");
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
    frl_env_unload(duties->type);
    duties->type = NULL;
    duties->job_id[0] = duties->env[0] = '\0';
    duties->assigned = false;
}
