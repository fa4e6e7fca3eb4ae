#include "server/lobby.h"

#include "core/job/env_settings.h"
#include "core/policy/atari_json.h"
#include "server/actor_fit.h"
#include "server/env_flags.h"
#include "server/lobby_match.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { TICK_MS = 100 };

static void part_from_job(frl_guest *guest) {
    if (guest->posting && guest->phase == FRL_GUEST_OFFERED)
        guest->posting->offers--;
    if (guest->posting && !guest->withdrawn)
        guest->posting->guests--;
    guest->posting = NULL;
    guest->member = NULL;
    guest->withdrawn = false;
}

void frl_lobby_expel(frl_guest *guest, const frl_error *reason) {
    frl_lobby *lobby = guest->lobby;
    part_from_job(guest);
    frl_actor_stream_end(&guest->stream, reason);
    for (frl_posting *posting = lobby->postings; posting; posting = posting->next)
        posting->barred[guest->place] = false;
    lobby->guests[guest->place] = NULL;
    if (--lobby->count == 0)
        uv_timer_stop(&lobby->tick);
    free(guest);
}

void frl_lobby_take_back(frl_guest *guest, const char *refusal) {
    frl_error reason = {0};
    if (refusal) {
        guest->posting->barred[guest->place] = true;
        frl_error_set(&reason, FRL_BAD_INPUT, "job %s refused this actor: %s", guest->posting->job_id,
                      refusal);
    }
    if (guest->leaving || (refusal && guest->job_id[0])) {
        frl_lobby_expel(guest, guest->leaving ? NULL : &reason);
        return;
    }
    part_from_job(guest);
    guest->phase = FRL_GUEST_RETURNING;
    Fastrl__V1__Dismissal dismissal = FASTRL__V1__DISMISSAL__INIT;
    dismissal.refusal = reason.message;
    Fastrl__V1__DaemonMessage message = FASTRL__V1__DAEMON_MESSAGE__INIT;
    message.body_case = FASTRL__V1__DAEMON_MESSAGE__BODY_DISMISSAL;
    message.dismissal = &dismissal;
    frl_call_send(guest->stream.call, &message);
    frl_actor_stream_set_timeout(&guest->stream, FRL_LOBBY_SILENCE_SECONDS);
}

static void offer_job(frl_guest *guest) {
    frl_posting *posting = frl_lobby_choose_job(guest->lobby, guest);
    if (!posting)
        return;
    posting->guests++;
    posting->offers++;
    guest->posting = posting;
    guest->phase = FRL_GUEST_OFFERED;
    const frl_settings *settings = &posting->plan->settings;
    frl_actor_stream_set_timeout(&guest->stream, frl_load_seconds(settings));

    frl_env_name env = frl_env_name_of(settings->env);
    Fastrl__V1__Offer offer = FASTRL__V1__OFFER__INIT;
    offer.job_id = (char *)posting->job_id;
    offer.env = env.text;
    offer.env_kwargs = (char *)settings->env_kwargs;
    frl_atari_text atari = frl_atari_text_of(settings->transforms.atari);
    offer.atari_wrapper = atari.text;
    offer.bundle = frl_bytes_field(posting->plan->bundle.data, posting->plan->bundle.size);
    Fastrl__V1__DaemonMessage message = FASTRL__V1__DAEMON_MESSAGE__INIT;
    message.body_case = FASTRL__V1__DAEMON_MESSAGE__BODY_OFFER;
    message.offer = &offer;
    frl_call_send(guest->stream.call, &message);
}

static void examine(frl_guest *guest, const Fastrl__V1__Description *description) {
    frl_posting *posting = guest->posting;
    frl_error error;
    if (posting->described) {
        posting->described(posting->context, guest, description);
    } else if (frl_actor_fits(posting->plan, description, &error)) {
        posting->offers--;
        guest->phase = FRL_GUEST_SERVING;
        frl_actor_stream_set_timeout(&guest->stream, posting->plan->settings.actor_timeout_seconds);
        posting->admitted(posting->context, guest);
    } else {
        posting->refused(posting->context, guest->name, error.message);
        frl_lobby_take_back(guest, error.message);
    }
}

static void withdraw(frl_guest *guest) {
    if (guest->withdrawn)
        return;
    guest->withdrawn = true;
    guest->posting->guests--;
    guest->posting->withdrawn(guest->member);
}

// For a guest that serves no job. False, and the guest is gone, if the one job that it would serve is over.
static bool keep_if_wanted(frl_guest *guest) {
    const frl_lobby *lobby = guest->lobby;
    frl_error error;
    if (!guest->job_id[0] || lobby->job_is_to_run(lobby->context, guest->job_id, guest->env, &error))
        return true;
    frl_lobby_expel(guest, error.code == FRL_OK ? NULL : &error);
    return false;
}

static void begin_waiting(frl_guest *guest) {
    guest->phase = FRL_GUEST_WAITING;
    if (keep_if_wanted(guest))
        offer_job(guest);
}

static void on_unemployed_message(frl_guest *guest, const Fastrl__V1__ActorMessage *message) {
    Fastrl__V1__ActorMessage__BodyCase body = message->body_case;
    if (body == FASTRL__V1__ACTOR_MESSAGE__BODY_LEAVE) {
        frl_lobby_expel(guest, NULL);
    } else if (guest->phase == FRL_GUEST_RETURNING) {
        if (body == FASTRL__V1__ACTOR_MESSAGE__BODY_HELLO) // what comes before it was meant for the last job
            begin_waiting(guest);
    } else if (body == FASTRL__V1__ACTOR_MESSAGE__BODY_HEARTBEAT) {
        if (guest->phase == FRL_GUEST_WAITING)
            guest->stream.quiet_seconds = 0;
    } else if (guest->phase == FRL_GUEST_OFFERED && body == FASTRL__V1__ACTOR_MESSAGE__BODY_DESCRIPTION) {
        examine(guest, message->description);
    } else {
        frl_error error;
        frl_error_set(&error, FRL_BAD_INPUT, "the actor sent a message that nothing had asked for");
        frl_lobby_expel(guest, &error);
    }
}

static void on_message(void *context, const Fastrl__V1__ActorMessage *message) {
    frl_guest *guest = context;
    if (guest->phase != FRL_GUEST_SERVING) {
        on_unemployed_message(guest, message);
    } else if (message->body_case == FASTRL__V1__ACTOR_MESSAGE__BODY_LEAVE && !guest->leaving) {
        guest->leaving = true;
        withdraw(guest);
    } else {
        guest->posting->message(guest->member, message);
    }
}

static void on_closed(void *context, const frl_error *error) {
    frl_guest *guest = context;
    const frl_posting *posting = guest->posting;
    void *member = guest->member;
    frl_lobby_expel(guest, NULL);
    if (member)
        posting->closed(member, error);
}

static void expel_for_silence(frl_guest *guest) {
    frl_error error;
    frl_error_set(&error, FRL_UNAVAILABLE, "the actor did not answer for %g s",
                  guest->stream.timeout_seconds);
    if (guest->posting)
        guest->posting->refused(guest->posting->context, guest->name, error.message);
    frl_lobby_expel(guest, &error);
}

static void on_tick(uv_timer_t *timer) {
    frl_lobby *lobby = timer->data;
    for (int place = 0; place < FRL_MAX_REMOTE_ACTORS; place++) {
        frl_guest *guest = lobby->guests[place];
        if (!guest || guest->phase == FRL_GUEST_SERVING)
            continue;
        if (frl_actor_stream_tick(&guest->stream, TICK_MS / 1000.0, true))
            expel_for_silence(guest);
        else if (keep_if_wanted(guest) && guest->phase == FRL_GUEST_WAITING)
            offer_job(guest);
    }
    frl_guest *mover = frl_lobby_choose_mover(lobby);
    if (mover)
        withdraw(mover);
}

static void name_actor(const frl_call *call, const Fastrl__V1__Hello *hello, char *name, size_t capacity) {
    snprintf(name, capacity, "%.64s%s(%s)", hello->name, hello->name[0] ? " " : "", frl_call_peer(call));
}

void frl_lobby_enter(frl_lobby *lobby, frl_call *call, const Fastrl__V1__Hello *hello) {
    frl_guest *guest = NULL;
    if (strlen(hello->job_id) >= sizeof guest->job_id || strlen(hello->env) >= sizeof guest->env) {
        frl_call_refuse(call, FRL_STATUS_INVALID_ARGUMENT,
                        "no job has so long an id, or an env so long a name");
        return;
    }
    if (lobby->count == FRL_MAX_REMOTE_ACTORS || !(guest = calloc(1, sizeof *guest))) {
        frl_call_refuse(call, FRL_STATUS_RESOURCE_EXHAUSTED,
                        "the daemon has no room for more than its %d remote actors", lobby->count);
        return;
    }
    guest->lobby = lobby;
    while (lobby->guests[guest->place])
        guest->place++;
    lobby->guests[guest->place] = guest;
    if (lobby->count++ == 0)
        uv_timer_start(&lobby->tick, on_tick, TICK_MS, TICK_MS);

    name_actor(call, hello, guest->name, sizeof guest->name);
    snprintf(guest->job_id, sizeof guest->job_id, "%s", hello->job_id);
    snprintf(guest->env, sizeof guest->env, "%s", hello->env);
    guest->stream = (frl_actor_stream){.context = guest, .message = on_message, .closed = on_closed};
    frl_actor_stream_open(&guest->stream, call, FRL_LOBBY_SILENCE_SECONDS);
    begin_waiting(guest);
}

void frl_lobby_report_refusal(frl_lobby *lobby, frl_call *call, const Fastrl__V1__Hello *hello,
                              const char *reason) {
    char name[FRL_MAX_ACTOR_NAME_BYTES];
    name_actor(call, hello, name, sizeof name);
    for (const frl_posting *posting = lobby->postings; posting; posting = posting->next)
        if (!hello->job_id[0] || strcmp(hello->job_id, posting->job_id) == 0)
            posting->refused(posting->context, name, reason);
}

// Ids are rising numbers.
static bool is_older(const char *id, const char *other) {
    return strlen(id) != strlen(other) ? strlen(id) < strlen(other) : strcmp(id, other) < 0;
}

// The next tick makes the offers, so that jobs which start together share the actors.
void frl_lobby_post(frl_lobby *lobby, frl_posting *posting) {
    frl_posting **link = &lobby->postings;
    while (*link && is_older((*link)->job_id, posting->job_id))
        link = &(*link)->next;
    posting->next = *link;
    *link = posting;
}

void frl_lobby_remove(frl_lobby *lobby, frl_posting *posting) {
    frl_posting **link = &lobby->postings;
    while (*link && *link != posting)
        link = &(*link)->next;
    if (*link)
        *link = posting->next;
    for (int place = 0; place < FRL_MAX_REMOTE_ACTORS; place++)
        if (lobby->guests[place] && lobby->guests[place]->posting == posting)
            frl_lobby_take_back(lobby->guests[place], NULL);
}

void frl_lobby_open(frl_lobby *lobby, uv_loop_t *loop, frl_job_is_to_run *job_is_to_run, void *context) {
    lobby->job_is_to_run = job_is_to_run;
    lobby->context = context;
    lobby->open = true;
    uv_timer_init(loop, &lobby->tick);
    lobby->tick.data = lobby;
}

// A private daemon stops as soon as its job ends, and that job's actors must still hear that it has.
void frl_lobby_close(frl_lobby *lobby) {
    if (!lobby->open)
        return;
    frl_error error;
    frl_error_set(&error, FRL_UNAVAILABLE, "the daemon is shutting down");
    for (int place = 0; place < FRL_MAX_REMOTE_ACTORS; place++)
        if (lobby->guests[place] && keep_if_wanted(lobby->guests[place]))
            frl_lobby_expel(lobby->guests[place], &error);
    uv_close((uv_handle_t *)&lobby->tick, NULL);
    lobby->open = false;
}
