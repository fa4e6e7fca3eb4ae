// Each lease has a holder, and an heir who should hold it. A change in the crew only names new heirs; a lease
// then goes to its heir as soon as the holder has given it up or is lost.
//
// Any handler may dismiss the crew, so members are freed only by code that has checked for that.
#include "server/supervisor_remote.h"

#include "server/supervisor_heirs.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct frl_crew {
    const frl_supervisor_config *config;
    const frl_supervisor_handlers *handlers;
    frl_posting posting;
    bool dismissed;
    frl_member *members;
    int member_count;
    uint64_t arrivals;
    size_t logged_bytes;
    int first_lease, lease_count;
    frl_remote_lease leases[];
};

// Actors come and go without bound, and the log may not.
FRL_PRINTF(2) static void note(frl_crew *crew, const char *format, ...) {
    if (crew->logged_bytes >= FRL_MAX_ACTOR_OUTPUT_BYTES)
        return;
    char text[FRL_MAX_LOG_LINE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    frl_run_dir_log(crew->config->run_dir, "%s", text);
    if ((crew->logged_bytes += strlen(text)) >= FRL_MAX_ACTOR_OUTPUT_BYTES)
        frl_run_dir_log(crew->config->run_dir, "further news of remote actors is left out");
}

static void name_heirs(frl_crew *crew) {
    frl_name_heirs(crew->members, crew->leases, crew->lease_count);
}

static void remove_member(frl_crew *crew, frl_member *gone) {
    frl_member **link = &crew->members;
    while (*link != gone)
        link = &(*link)->next;
    *link = gone->next;
    free(gone);
    if (--crew->member_count == 0)
        note(crew, "waiting for a remote actor");
}

static void let_go_if_done(frl_member *member) {
    if (!member->withdrawn || member->held > 0)
        return;
    note(member->crew, "remote actor %s has handed its slots over and left", member->name);
    frl_lobby_take_back(member->guest, NULL);
    remove_member(member->crew, member);
}

static void release(frl_remote_lease *lease) {
    frl_member *holder = lease->holder;
    Fastrl__V1__DaemonMessage message = FASTRL__V1__DAEMON_MESSAGE__INIT;
    message.body_case = FASTRL__V1__DAEMON_MESSAGE__BODY_RELEASE;
    message.release = &(Fastrl__V1__Release)FASTRL__V1__RELEASE__INIT;
    message.lease = lease->number;
    frl_call_send(holder->guest->stream.call, &message);
    lease->holder = NULL;
    lease->recalled = false;
    holder->held--;
    let_go_if_done(holder);
}

// Takes the lease as far towards its heir as it can go now.
static void settle(frl_crew *crew, frl_remote_lease *lease) {
    const frl_supervisor_handlers *handlers = crew->handlers;
    if (!crew->dismissed && lease->holder && lease->holder != lease->heir && !lease->recalled) {
        lease->recalled = true;
        handlers->recall(handlers->context, lease->number);
    }
    if (!crew->dismissed && lease->holder && lease->recalled &&
        handlers->vacate(handlers->context, lease->number) && !crew->dismissed)
        release(lease);
    if (!crew->dismissed && !lease->holder && lease->heir) {
        lease->holder = lease->heir;
        lease->holder->held++;
        handlers->joined(handlers->context, lease->number);
    }
}

static void settle_all(frl_crew *crew) {
    for (int i = 0; i < crew->lease_count; i++)
        settle(crew, &crew->leases[i]);
}

// Actors that go down together, as with their node or network, count once: a loss counts only if the actor
// came after the one before it.
static bool is_deadly(frl_crew *crew, frl_remote_lease *lease) {
    if (lease->holder->arrival <= lease->arrivals_at_loss ||
        !crew->handlers->owes(crew->handlers->context, lease->number))
        return false;
    lease->arrivals_at_loss = crew->arrivals;
    return ++lease->fruitless_losses > FRL_MAX_FRUITLESS_LOSSES;
}

// For a member whose guest is gone. `what` completes "remote actor NAME ...".
static void lose(frl_crew *crew, frl_member *gone, const char *what, bool env_may_be_to_blame) {
    const frl_supervisor_handlers *handlers = crew->handlers;
    char cause[FRL_MAX_ACTOR_NAME_BYTES + 512];
    snprintf(cause, sizeof cause, "remote actor %s %.400s", gone->name, what);
    note(crew, "%s", cause);

    int taken[FRL_MAX_ACTORS];
    int count = 0;
    bool deadly = false;
    for (frl_remote_lease *lease = crew->leases; lease < crew->leases + crew->lease_count; lease++) {
        if (lease->holder != gone)
            continue;
        deadly |= env_may_be_to_blame && is_deadly(crew, lease);
        lease->holder = NULL;
        lease->recalled = false;
        taken[count++] = lease->number;
    }
    gone->withdrawn = true;
    name_heirs(crew);
    remove_member(crew, gone);

    for (int i = 0; i < count && !crew->dismissed; i++)
        handlers->lost(handlers->context, taken[i]);
    if (deadly && !crew->dismissed) {
        frl_error error;
        frl_error_set(&error, FRL_UNAVAILABLE,
                      "%s, as had %d in turn before it, with no progress; see the log", cause,
                      FRL_MAX_FRUITLESS_LOSSES);
        handlers->failed(handlers->context, &error);
    } else if (!crew->dismissed) {
        handlers->restarted(handlers->context, cause);
    }
    settle_all(crew);
}

static void expel(frl_crew *crew, frl_member *member, frl_code code, const char *what) {
    frl_error error;
    frl_error_set(&error, code, "job %s dropped this actor, which %s", crew->config->job_id, what);
    frl_lobby_expel(member->guest, &error);
    lose(crew, member, what, code == FRL_UNAVAILABLE);
}

static void on_admitted(void *context, frl_guest *guest) {
    frl_crew *crew = context;
    frl_member *member = malloc(sizeof *member);
    if (!member) {
        frl_lobby_expel(guest, &(frl_error){FRL_NO_MEMORY, "the daemon has no memory for another actor"});
        return;
    }
    *member = (frl_member){.next = crew->members, .crew = crew, .guest = guest, .arrival = ++crew->arrivals};
    memcpy(member->name, guest->name, sizeof member->name);
    guest->member = crew->members = member;
    note(crew, "remote actor %s has joined, making %d for %d leases", member->name, ++crew->member_count,
         crew->lease_count);
    name_heirs(crew);
    settle_all(crew);
}

static void on_withdrawn(void *context) {
    frl_member *member = context;
    frl_crew *crew = member->crew;
    member->withdrawn = true;
    name_heirs(crew);
    let_go_if_done(member);
    settle_all(crew);
}

// Only what would happen on any machine is the job's failure.
static bool refuse_for_own_failure(frl_member *member, const Fastrl__V1__Error *failure) {
    frl_error error;
    frl_error_from_message(failure, &error);
    if (error.code == FRL_ENV_FAILED || error.code == FRL_DIVERGED)
        return false;
    frl_lobby_take_back(member->guest, error.message);
    frl_error_prefix(&error, "cannot serve the job");
    lose(member->crew, member, error.message, false);
    return true;
}

static void on_message(void *context, const Fastrl__V1__ActorMessage *message) {
    frl_member *member = context;
    frl_crew *crew = member->crew;
    bool failure = message->body_case == FASTRL__V1__ACTOR_MESSAGE__BODY_FAILURE;
    if (message->body_case == FASTRL__V1__ACTOR_MESSAGE__BODY_HEARTBEAT ||
        (failure && refuse_for_own_failure(member, message->failure)))
        return;

    uint32_t index = message->lease - crew->first_lease;
    frl_remote_lease *lease = index < (uint32_t)crew->lease_count ? &crew->leases[index] : NULL;
    frl_error error;
    if (!lease || lease->holder != member) {
        frl_error_set(&error, FRL_BAD_INPUT, "it does not hold lease %u", message->lease);
    } else if (crew->handlers->answered(crew->handlers->context, lease->number, member->guest->stream.call,
                                        message, &error)) {
        if (message->body_case != FASTRL__V1__ACTOR_MESSAGE__BODY_SLOT_STATE) // which steps no env
            lease->fruitless_losses = 0;
        settle(crew, lease);
        return;
    }
    frl_error_prefix(&error, "broke the protocol");
    if (!crew->dismissed)
        expel(crew, member, FRL_BAD_INPUT, error.message);
}

static void on_closed(void *context, const frl_error *error) {
    char what[sizeof error->message + 32] = "ended its stream";
    if (error)
        snprintf(what, sizeof what, "was lost: %s", error->message);
    frl_member *member = context;
    lose(member->crew, member, what,
         !error || error->code == FRL_UNAVAILABLE || error->code == FRL_CANCELLED);
}

static void on_refused(void *context, const char *name, const char *reason) {
    note(context, "remote actor %s was refused: %s", name, reason);
}

frl_crew *frl_crew_create(const frl_supervisor_config *config) {
    const frl_job_plan *plan = config->plan;
    frl_crew *crew = calloc(1, sizeof *crew + plan->remote_actors * sizeof *crew->leases);
    if (!crew)
        return NULL;
    crew->config = config;
    crew->handlers = &config->handlers;
    crew->posting = (frl_posting){.job_id = config->job_id,
                                  .plan = plan,
                                  .context = crew,
                                  .admitted = on_admitted,
                                  .message = on_message,
                                  .withdrawn = on_withdrawn,
                                  .closed = on_closed,
                                  .refused = on_refused};
    crew->first_lease = plan->actors - plan->remote_actors;
    crew->lease_count = plan->remote_actors;
    for (int i = 0; i < crew->lease_count; i++)
        crew->leases[i].number = crew->first_lease + i;
    return crew;
}

void frl_crew_start(frl_crew *crew) {
    if (crew->lease_count == 0)
        return;
    note(crew, "waiting for a remote actor");
    frl_lobby_post(crew->config->lobby, &crew->posting);
}

void frl_crew_tick(frl_crew *crew, double seconds) {
    for (int i = 0; i < crew->lease_count && !crew->dismissed; i++)
        if (crew->leases[i].holder && crew->handlers->owes(crew->handlers->context, crew->leases[i].number))
            crew->leases[i].holder->working = true;

    for (frl_member *member = crew->members; member && !crew->dismissed; member = member->next) {
        member->overdue = frl_actor_stream_tick(&member->guest->stream, seconds, member->working);
        member->withdrawn |= member->overdue; // so that it inherits nothing from the others
        member->working = false;
    }
    for (frl_member *member = crew->members; member && !crew->dismissed;) {
        if (!member->overdue) {
            member = member->next;
            continue;
        }
        char what[64];
        snprintf(what, sizeof what, "finished no env step for %g s (actor_timeout)",
                 member->guest->stream.timeout_seconds);
        expel(crew, member, FRL_UNAVAILABLE, what);
        member = crew->members; // a loss may let others go too
    }
    settle_all(crew);
}

frl_call *frl_crew_stream(const frl_crew *crew, int lease_number) {
    const frl_member *holder = crew->leases[lease_number - crew->first_lease].holder;
    return holder && !crew->dismissed ? holder->guest->stream.call : NULL;
}

int frl_crew_connected(const frl_crew *crew) {
    return crew->dismissed ? 0 : crew->member_count;
}

void frl_crew_dismiss(frl_crew *crew) {
    if (!crew->dismissed && crew->lease_count > 0)
        frl_lobby_remove(crew->config->lobby, &crew->posting);
    crew->dismissed = true;
}

void frl_crew_destroy(frl_crew *crew) {
    if (!crew)
        return;
    frl_crew_dismiss(crew);
    for (frl_member *member = crew->members, *next = NULL; member; member = next) {
        next = member->next;
        free(member);
    }
    free(crew);
}
